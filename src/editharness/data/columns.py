"""What the user says about a table with `--column`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeAlias

from editharness.data.decoding import SUFFIXES
from editharness.data.names import KNOWN_STEMS, NAMES, is_scored, parts, says_image
from editharness.data.roles import LABEL_ROLES, Contents, Roles, Unclear, assign
from editharness.errors import BadInput

# `["instruction=request", "candidates=old,new"]`, or `{"instruction": "request", ...}`.
ColumnsLike: TypeAlias = "Columns | Iterable[str] | Mapping[str, str | Sequence[str]] | None"

_SPELLINGS = {"sources": "source", "candidate": "candidates", "score": "scores", "editor": "editors"}
_NATIVE = ("id", "instruction", "source", "candidates", "scores")


@dataclass(frozen=True)
class Columns:
    """The columns of some roles, the meaning of some labels, and where the images are."""

    roles: Roles = field(default_factory=dict)
    meanings: dict[str, str] = field(default_factory=dict)
    root: Path | None = None
    judge_labels: bool = False
    """In a file that we scored, the judge's scores are the labels."""

    @staticmethod
    def of(given: ColumnsLike) -> "Columns":
        if isinstance(given, Columns):
            return given
        columns = Columns()
        for role, value in given.items() if isinstance(given, Mapping) else map(_split, given or ()):
            role = _SPELLINGS.get(role, role)
            if role.startswith("winner:"):
                columns.meanings[role.removeprefix("winner:").casefold()] = str(value)
            elif role == "root":
                columns = replace(columns, root=_folder(str(value)))
            elif (role, value) == ("labels", "judge"):
                columns = replace(columns, judge_labels=True)
            elif role in NAMES:
                names = map(str.strip, value.split(",") if isinstance(value, str) else value)
                columns.roles[role] = columns.roles.get(role, ()) + tuple(filter(None, names))
            else:
                raise BadInput(
                    f"--column: {role!r} is not a role. The roles are {', '.join(NAMES)}; "
                    "there are also root=FOLDER and labels=judge"
                )
        return columns

    @property
    def named(self) -> set[str]:
        return {name for names in self.roles.values() for name in names}

    def over(self, defaults: Roles) -> "Columns":
        """With `defaults` for the roles that the user left open. Their kind of label replaces any other."""
        if any(map(self.roles.get, LABEL_ROLES)):
            defaults = {role: names for role, names in defaults.items() if role not in LABEL_ROLES}
        return replace(self, roles=defaults | self.roles)

    def assign(self, header: Sequence[str], contents: Contents = frozenset(), labels: bool = True) -> Roles:
        """The columns of each role, with an empty tuple where there are none."""
        return assign(header, contents, self.over(self._stated(header, labels)).roles, labels)

    def likeness(self, cells: Sequence[str]) -> int:
        """How much a row looks like a header: the number of its cells that name a role."""
        names = {cell for cell in cells if len(cell) < 100 and not cell.lower().endswith(SUFFIXES)}
        stems = ((parts(name)[0], name) for name in names)
        return sum(
            name in self.named or (stem in KNOWN_STEMS if stem else says_image(name)) for stem, name in stems
        )

    def _stated(self, header: Sequence[str], labels: bool) -> Roles:
        """The files that we write say what their columns are, whatever others came along with them."""
        if not is_scored(header):
            return {role: (role,) for role in _NATIVE} if tuple(header[:5]) == _NATIVE else {}
        of_pairs = "scores" not in header
        own = ["instruction", "source", "editors", *(["chosen", "rejected"] if of_pairs else ["candidates"])]
        stated: Roles = dict.fromkeys((*LABEL_ROLES, "rater", "reason", "letters", "editors"), ())
        stated |= {role: (role,) for role in own if role in header}
        if labels and self.judge_labels:
            return stated if of_pairs else stated | {"scores": ("scores",)}
        # People's labels came along, but they fit the candidates only when all of those were kept.
        has_all_candidates = not of_pairs and "kept" not in header
        names_theirs = self.roles.keys() & LABEL_ROLES and self.named.isdisjoint({"scores", "ranking"})
        if labels and not (has_all_candidates and names_theirs):
            raise Unclear(
                "`editharness score` wrote it, so its scores are a judge's and not people's. For people's "
                "labels, give the data that was scored; `eval` takes this file as --predictions. To take "
                "the judge's scores as labels, add --column labels=judge"
            )
        return stated


def listed(names: Iterable[str]) -> str:
    return ", ".join(name[:40] for name in list(names)[:30]) or "none"


def _split(option: str) -> tuple[str, str]:
    role, equals, names = option.partition("=")
    if not equals:
        raise BadInput(f"--column takes ROLE=NAME, such as instruction=request, not {option!r}")
    return role.strip().lower(), names


def _folder(spelled: str) -> Path:
    if not (folder := Path(spelled).expanduser()).is_dir():
        raise BadInput(f"--column root: there is no folder {spelled!r}")
    return folder
