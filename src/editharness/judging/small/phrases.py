"""What an English request says is seen before and after the edit, by the grammar of commands."""

import re

_MOST_WORDS = 14
_COLOUR = (
    r"(?:(?:light|dark|bright|pale|deep) )?"
    r"(?:red|orange|yellow|green|blue|purple|violet|pink|brown|black|white|gr[ae]y|gold(?:en)?|silver|teal)"
)
_POLITE = re.compile(
    r"^(?:(?:please|now|then|also|just|and|kindly|let'?s|let us|try to|(?:can|could|would|will) you"
    r"|i(?: want| need| would like|'d like)(?: you)? to|edit (?:the|this) \w+ (?:to|so that)),? )+"
)
_PICTURE = re.compile(r"(?:it|this|(?:the|this|my) (?:\w+ )?(?:image|photo|photograph|picture|scene))")
_IN_PICTURE = re.compile(rf" (?:in|from|to|of) {_PICTURE.pattern}$")
_AFTER_NOUN = re.compile(r" (?:of|in|on|at|with|as|next|near|behind|made|from|to|by|under|above) .*")
_CHANGE = "replace|swap|switch|substitute|exchange|change|turn|transform|convert|recolou?r|morph"
_REMOVE = "remove|delete|erase|eliminate|get rid of|take (?:out|away|off)|clear|hide"
_ADD = "adds?|put|place|insert|include|attach|draw|create|generate|show(?: me)?"

# The first that fits names what goes (`old`), what comes (`new`), or a `thing` and its new `state`.
_FORMS = [
    re.compile(form)
    for form in (
        rf"(?:{_REMOVE}) (?P<old>.+?),? and (?:{_ADD}|replace (?:it|them) with) (?P<new>.+)",
        rf"(?:{_REMOVE}) (?:everything|all).*? (?:except|but) (?P<new>.+)",
        rf"(?:{_REMOVE}) (?P<old>.+?)(?: from .+)?",
        r"(?:extract|isolate|cut out) (?P<new>.+?)(?: from .+)?",
        rf"(?:{_ADD}|let|have|make|use) (?P<new>.+?) (?:instead of|in (?:the )?place of) (?P<old>.+)",
        rf"(?:{_CHANGE}) the colou?r of (?P<thing>.+?)(?: from .+)? (?:to|into) (?P<state>.+)",
        rf"(?:{_CHANGE}|make|paint|colou?r|dye) (?P<thing>.+?)(?:'s colou?r| colou?r)?"
        rf"(?: from \w+)?(?: to| into)? (?P<state>{_COLOUR})",
        rf"(?:{_CHANGE}|make) .+? (?:to )?(?:read|say) (?P<words>.+)",
        rf"(?:{_CHANGE}|let|make|have) (?P<old>.+?) (?:(?:turn|be changed) (?:in)?to|into|become)"
        r" (?P<new>.+)",
        rf"(?:{_CHANGE}) (?P<old>.+?) (?:with|to|for|by) (?P<new>.+)",
        r"(?:let|can|could|should|what if)? ?(?:there|it|we) (?:should |must )?"
        r"(?:be|was|were|have|had) (?P<new>.+)",
        r"(?:let|have|make|can|could) (?P<thing>.+?) (?:be|look like|look) (?P<state>.+)",
        r"(?:what if )?(?P<thing>.+?) (?:(?:should|must) be|needs? to be) (?P<state>.+)",
        r"what if (?P<thing>.+?) (?:is|are|was|were) (?P<state>.+)",
        r"make (?P<old>.+?) (?P<new>an? .+)",
        r"give (?P<thing>.+?) (?P<has>an? .+)",
        r"(?:let|make|what if) (?P<thing>.+?) (?:have|has|had|wear|wore|hold) (?P<has>.+)",
        r"(?:write|add(?: the)? (?:words?|text)) (?P<words>.+)",
        rf"(?:{_ADD}|make|let|have|give|what if) (?P<new>.+)",
    )
]


def before_and_after(request: str) -> tuple[str, str]:
    """Either is empty when the request does not say, and both are for one that has no known form."""
    text = _POLITE.sub("", " ".join(request.lower().split()).strip(" .!?,;:"))
    match = next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)
    parts = {name: _IN_PICTURE.sub("", words) for name, words in match.groupdict().items()} if match else {}
    if "state" in parts:
        parts["new"] = _described(parts["thing"], parts["state"])
    elif "has" in parts:
        parts["new"] = f"{parts['thing']} with {parts['has']}"
    elif "words" in parts:
        quoted = re.search(r"[\"“'](.+)[\"”']", parts["words"])
        return "", f'the words "{quoted[1] if quoted else parts["words"].split(",")[0]}"'
    before, after = parts.get("old", ""), parts.get("new", "")
    return "" if _PICTURE.fullmatch(before) else _noun_phrase(before), _noun_phrase(after)


def _described(thing: str, state: str) -> str:
    """`the blue car` and `red` make `the red car`."""
    if " " in state and not re.fullmatch(_COLOUR, state):
        return f"{thing} as {state}" if re.match("an? ", state) else f"{thing} {state}"
    thing = "image" if _PICTURE.fullmatch(thing) else re.sub(rf"^(?:the )?(?:{_COLOUR} )?", "", thing)
    return f"the {state} {thing}"


def _noun_phrase(words: str) -> str:
    """With no `the` in front, which takes for granted that the thing is there."""
    first, *rest = words.split()[:_MOST_WORDS] or [""]
    if first in ("the", "this", "that", "these", "those") and rest:
        is_plural = re.search(r"([^s']s|people|children)$", _AFTER_NOUN.sub("", " ".join(rest)))
        first = "" if is_plural else "an" if rest[0][0] in "aeiou" else "a"
    return " ".join([first, *rest]).strip()
