"""The intent, read without the judge: kinds by examples, and phrases by grammar or a language model."""

import re
from functools import cache

from editharness.errors import Failure
from editharness.judging.intent import EFFECTS, Intent
from editharness.judging.models import Models
from editharness.judging.small.kinds import KEEP, clauses_of, label_clauses
from editharness.judging.small.phrases import before_and_after
from editharness.library.kinds import KINDS
from editharness.models import EMBEDDED_ORCHESTRATOR, Client, Model, Request, open_model
from editharness.models.local import LocalModel
from editharness.support.templates import render

# Letters and small words that English lacks.
_FOREIGN = re.compile(
    r"[^\x00-\xbf\u2000-\u206f]|\b(d(as|er|ie|en|em|e|u|el|ella)|ein\w*|l[aeo]s?|un[aeo]?|uma?|el|il|het|een)\b",
    re.IGNORECASE,
)
_SURE = 0.6
_ASKED = 0.35


def read_without_judge(models: Models, instruction: str) -> Intent | Failure:
    clauses = clauses_of(instruction)
    labelled = dict(zip(clauses, label_clauses(clauses, models.instruments.cache), strict=True))
    requests = {clause: shares for clause, shares in labelled.items() if _is_request(shares)}
    if not requests and _asks_for_nothing(list(labelled.values())):
        return Intent(kinds=dict.fromkeys(KINDS, 0.0) | {"none": 1.0})
    # Doing nothing is never the default reading, since it would lift the floor under an untouched source.
    requests = requests or dict(list(labelled.items())[:1])
    first, *later = requests.values()
    # The details of a long prompt resemble all sorts of requests, so a later clause counts only when sure.
    shares = {name: max([first[name], *(own[name] for own in later if own[name] > _SURE)]) for name in first}
    kinds = {kind: shares[kind] for kind in KINDS} | {"none": 0.0}
    intent = Intent(kinds=kinds, effects=tuple(effect for effect in EFFECTS if shares[effect] > _ASKED))
    if not intent.asks_for("local", "redraw"):
        return intent
    asking = [clause for clause, own in requests.items() if own["local"] + own["redraw"] > _ASKED] or clauses
    phrases = next(filter(any, map(before_and_after, asking)), None) or _phrases(models, asking[0])
    if isinstance(phrases, Failure):
        return phrases
    return intent.model_copy(update=dict(zip(("before", "after"), phrases, strict=True)))


def _asks_for_nothing(clauses: list[dict[str, float]]) -> bool:
    """Some clause must say so. "Keep only the dog" is worded like a clause that merely protects the rest."""
    are_idle = all(shares["none"] + shares[KEEP] > 0.9 for shares in clauses)
    return are_idle and any(shares["none"] > shares[KEEP] for shares in clauses)


def _is_request(shares: dict[str, float]) -> bool:
    return shares[KEEP] + shares["none"] < max(shares[name] for name in shares if name not in (KEEP, "none"))


def _phrases(models: Models, request: str) -> tuple[str, str] | Failure:
    """For a request in no known form. The judge reads only English, so another language is translated."""
    if not _FOREIGN.search(request):
        return _english_phrases(request)
    client = models.orchestrator
    if not (isinstance(client.model, LocalModel) and client.model.profile.name == EMBEDDED_ORCHESTRATOR):
        client = Client(_language_model(), models.instruments.cache)
    text = render(__package__, "translate", request=request[:200])
    [english] = client.write([Request((text,), max_tokens=400)])
    return english if isinstance(english, Failure) else _english_phrases(english.splitlines()[0].strip('"'))


def _english_phrases(request: str) -> tuple[str, str]:
    """Words that fit no form are asked about as they are."""
    found = map(before_and_after, [request, *request.split(", ")])
    return next(filter(any, found), ("", request.lower().rstrip(".")[:120]))


@cache
def _language_model() -> Model:
    return open_model(EMBEDDED_ORCHESTRATOR)
