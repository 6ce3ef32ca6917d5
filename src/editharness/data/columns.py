"""Which column plays which role, from common names and from what the user says."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self, TypeAlias

from editharness.data.decoding import SUFFIXES
from editharness.errors import BadInput

# `["instruction=request", "candidates=old,new"]`, or `{"instruction": "request", ...}`.
ColumnsLike: TypeAlias = "Columns | Iterable[str] | Mapping[str, str | Sequence[str]] | None"
Roles: TypeAlias = dict[str, tuple[str, ...]]

# The names of each role, likeliest first, without the words that only say "image" or "name".
_NAMES = {
    "instruction": "instruction edit_instruction editing_instruction instruct_prompt edit_prompt prompt "
    "instructions edit_text text",
    "source": "source sources src input inputs original orig before",
    "candidates": "candidates candidate outputs output edits edited edit results result generated after "
    "target response option",
    "chosen": "chosen preferred winner better",
    "rejected": "rejected loser worse",
    "scores": "scores human_scores human_score score ratings rating mos",
    "rank": "ranks rank",
    "ranking": "ranking",
    "winner": "winner vote_type votes vote preference human_preference preferred choice chosen best better "
    "is_best is_winner verdict label",
    "letters": "comparison_type",
    "editors": "editors editor models model method system",
    "rater": "rater rater_id annotator annotator_id worker worker_id voter labeller labeler reviewer user",
    "id": "task_id pair_id comparison_id id sample_id uid key",
    "group": "group",
    "reason": "reason rationale explanation",
}
_SPELLINGS = {"sources": "source", "candidate": "candidates", "score": "scores", "editor": "editors"}
_SIDED = {
    "source": _NAMES["source"].split(),
    "candidates": [*_NAMES["candidates"].split(), ""],
    "scores": ["score", "rating", "label"],
    "rank": ["rank"],
    "editors": ["editor", "model", "method", "system"],
    "winner": ["rater", "annotator", "vote", "winner"],
}
_PLACES = {"left": 0, "right": 1, "first": 0, "second": 1, "third": 2, "fourth": 3}
_IMAGE_WORDS = {"image", "images", "img", "photo", "picture", "jpg", "png"}
_FILLER = _IMAGE_WORDS | {"path", "paths", "file", "files", "filename", "name"}
LABEL_ROLES = ("scores", "ranking", "winner", "rank")


@dataclass(frozen=True)
class Columns:
    """What the user said about a table: the columns of some roles, and the meaning of some labels."""

    roles: Roles = field(default_factory=dict)
    meanings: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, given: ColumnsLike) -> Self:
        if isinstance(given, cls):
            return given
        assert not isinstance(given, Columns)
        columns = cls()
        for role, names in given.items() if isinstance(given, Mapping) else map(_split, given or ()):
            role = _SPELLINGS.get(role, role)
            if role.startswith("winner:"):
                columns.meanings[role.removeprefix("winner:").casefold()] = str(names)
            elif role in _NAMES:
                listed = names.split(",") if isinstance(names, str) else names
                columns.roles[role] = columns.roles.get(role, ()) + tuple(
                    filter(None, map(str.strip, listed))
                )
            else:
                raise BadInput(f"--column: {role!r} is not a role. The roles are {', '.join(_NAMES)}")
        return columns

    @property
    def named(self) -> set[str]:
        return {name for names in self.roles.values() for name in names}

    def assign(self, header: Sequence[str]) -> Roles:
        """The columns of each role, with an empty tuple where there are none."""
        free = [name for name in header if name not in self.named]
        roles = {role: self.roles[role] if role in self.roles else _find(role, free) for role in _NAMES}
        _settle_images(roles, self.roles, free)
        _settle_labels(roles, self.roles)
        return roles

    def likeness(self, cells: Sequence[str]) -> int:
        """How much a row looks like a header: the number of its cells that name a role."""
        known = {name for names in _NAMES.values() for name in names.split()}
        names = [cell for cell in cells if len(cell) < 100 and not cell.lower().endswith(SUFFIXES)]
        stems = ((_parts(name)[0], name) for name in names)
        return sum(
            name in self.named or (stem in known if stem else _says_image(name)) for stem, name in stems
        )


def require(roles: Roles, header: Sequence[str]) -> None:
    for role in ("instruction", "source", "candidates"):
        if not roles[role]:
            raise BadInput(
                f"no column holds the {role}; name it with --column {role}=NAME (found: {listed(header)})"
            )


def listed(names: Iterable[str]) -> str:
    return ", ".join(name[:40] for name in list(names)[:30]) or "none"


def words(name: str) -> list[str]:
    """`leftImage`, `Left image` and `left_image` have the same words, as do `image1` and `image_1`."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def side_of(name: str) -> str:
    """The number, letter or place that tells a column from its fellows: `2`, `b` or `right`."""
    return _parts(name)[1]


def _split(option: str) -> tuple[str, str]:
    role, equals, names = option.partition("=")
    if not equals:
        raise BadInput(f"--column takes ROLE=NAME, such as instruction=request, not {option!r}")
    return role.strip().lower(), names


def _parts(name: str) -> tuple[str, str]:
    """A name's stem and its side."""
    stem = [word for word in words(name) if word not in _FILLER]
    sides = [word for word in stem if word in _PLACES or re.fullmatch(r"[a-z]|[0-9]{1,4}", word)]
    if len(sides) != 1:
        return "_".join(stem), ""
    stem.remove(sides[0])
    return "_".join(stem), sides[0]


def _place(name: str) -> int:
    side = side_of(name)
    return int(side) if side.isdigit() else _PLACES[side] if side in _PLACES else ord(side)


def _find(role: str, header: Sequence[str]) -> tuple[str, ...]:
    names = _NAMES[role].split()
    parts = {name: _parts(name) for name in header}
    # Our own name comes first; then a family such as `left_output` and `right_output`; then one column.
    options = [[name for name in header if name == role]] if role != "source" else []
    for stem in _SIDED.get(role, ()):
        family = [name for name in header if parts[name][0] == stem and parts[name][1]]
        if len(family) > 1 or stem == "candidate":
            options.append(sorted(_one_each(family, role), key=_place))
    options += [[name for name in header if parts[name] == (stem, "")] for stem in names]
    if role in ("source", "candidates"):
        # Beside `input_image`, a bare `source` says where the row came from.
        options.sort(key=lambda family: family != ["candidates"] and not any(map(_says_image, family)))
    return tuple(_one_each(next(filter(None, options), []), role))


def _says_image(name: str) -> bool:
    return not _IMAGE_WORDS.isdisjoint(words(name))


def _one_each(family: Sequence[str], role: str) -> list[str]:
    """One column for each side: of `source` and `source_image`, or `source_image_path`, the plain image."""
    by_side: dict[str, list[str]] = {}
    for name in sorted(family, key=lambda name: (not _says_image(name), len(words(name)))):
        by_side.setdefault(side_of(name), []).append(name)
    for first, *others in by_side.values():
        if others and words(first) == words(others[0]):
            raise BadInput(f"both {first!r} and {others[0]!r} could hold the {role}; choose with --column")
    return [names[0] for names in by_side.values()]


def _settle_images(roles: Roles, given: Roles, header: Sequence[str]) -> None:
    preferred = roles["chosen"] + roles["rejected"]
    if len(preferred) == 2 and (
        "chosen" in given or not (given.get("candidates") or roles["candidates"][1:])
    ):
        roles["candidates"] = preferred
    else:
        roles["chosen"] = roles["rejected"] = ()
    # A column called just `image` is whichever of the two is missing.
    bare = tuple(name for name in header if _parts(name) == ("", "") and _says_image(name))[:1]
    if not roles["source"]:
        roles["source"] = bare
    elif not roles["candidates"]:
        roles["candidates"] = bare


def _settle_labels(roles: Roles, given: Roles) -> None:
    """Keep one way of labelling, and only the per-candidate columns that line up with the candidates."""
    candidates = roles["candidates"]
    for role in ("scores", "rank", "editors"):
        if role in given or not roles[role]:
            continue
        if roles[role][1:] and candidates[1:]:
            if list(map(_place, roles[role])) != [_place(name) for name in candidates if side_of(name)]:
                roles[role] = roles[role] if len(roles[role]) == len(candidates) else ()
        elif candidates[1:] and not roles[role][0].strip().lower().endswith("s"):
            roles[role] = ()
    order = [role for role in LABEL_ROLES if given.get(role)]
    if roles["scores"] == ("scores",) or not (roles["chosen"] or roles["scores"][1:]):
        order.append("scores")
    order += [] if roles["chosen"] else ["ranking", "winner", "scores", "rank"]
    used = next((role for role in order if roles[role]), None)
    roles.update({role: () for role in LABEL_ROLES if role != used})
