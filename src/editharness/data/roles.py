"""Which column plays which role. Where a table can be read in two ways, it is refused."""

import shlex
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from editharness.data.names import NAMES, Family, families, parts, says_image, sides_of, words
from editharness.errors import BadInput

Roles: TypeAlias = dict[str, tuple[str, ...]]
# Each column with each kind of value that it was seen to hold, as `cells.kind` names them.
Contents: TypeAlias = frozenset[tuple[str, str]]

REQUIRED_ROLES = ("instruction", "source", "candidates")
LABEL_ROLES = ("scores", "ranking", "winner", "rank")
_LABEL_WORDS = {"score", "scores", "rating", "ratings", "winner", "vote", "votes", "rank", "ranking"}
_LABEL_WORDS |= {"preference", "label", "loser"}
_ROLES_OF_ANSWERS = {"selected": "winner", "rating": "scores"}


class Unclear(BadInput):
    """The table as a whole can be read in more than one way."""


def assign(header: Sequence[str], contents: Contents, given: Roles, labels: bool) -> Roles:
    """Fill in the roles that are not `given`. Without `labels`, those of people's verdicts stay empty."""
    table = _Assignment(header, contents, given)
    table.find_images()
    for role in ("instruction", "id", "group", *(("rater", "reason", "letters") if labels else ())):
        table.find(role, table.fitting(role))
    table.find_editors()
    if labels and not any(map(given.get, LABEL_ROLES)):
        table.find_label()
    are_candidates_guessed = given.keys().isdisjoint({"candidates", "chosen", "rejected"})
    if are_candidates_guessed and all(map(table.roles.get, REQUIRED_ROLES)):
        table.check_no_image_is_left("source" in given)
    return dict.fromkeys(NAMES, ()) | table.roles


def option(role: str, columns: Iterable[str]) -> str:
    return "--column " + shlex.quote(f"{role}={','.join(columns)}")


class _Assignment:
    def __init__(self, header: Sequence[str], contents: Contents, given: Roles) -> None:
        self.roles = dict(given)
        self._contents = contents
        named = {name for names in given.values() for name in names}
        self._free = families(name for name in header if name not in named)

    def fitting(self, role: str) -> list[Family]:
        return [family for family in self._free if family.fits(role)]

    def find(self, role: str, rivals: Sequence[Family]) -> None:
        if role in self.roles or not rivals:
            return
        if role not in ("source", "candidates"):
            rivals = [family for family in rivals if words(family.columns[0]) == [role]] or rivals
        self._take(f"the {role}", [(role, family) for family in rivals])

    def find_images(self) -> None:
        is_wide = self.roles.get("candidates") or any(f.is_several for f in self._of_images("candidates"))
        pair = ("chosen", "rejected")
        is_pair_named = any(map(self.roles.get, pair))
        if is_pair_named or (not is_wide and all(map(self._could_fill, pair))):
            for role in pair:
                self.find(role, self._of_images(role))
                if not self.roles.get(role):
                    raise Unclear(f"no column holds the {role} images; name it with --column {role}=NAME")
            self.roles["candidates"] = self.roles["chosen"] + self.roles["rejected"]
        for role in ("source", "candidates"):
            rivals = self._of_images(role)
            if not any(self._holds(family, "image") for family in rivals):
                # A column called just `image` is whichever of the two is missing.
                bare = [f for f in self._free if parts(f.columns[0]) == ("", "") and says_image(f.columns[0])]
                with_images = [family for family in bare if self._holds(family, "image")]
                rivals = with_images or [f for f in rivals if not f.fits("instruction")] or bare
            self.find(role, rivals)

    def find_editors(self) -> None:
        count = len(self.roles.get("candidates", ()))
        # Beside several candidates, a lone `model` is not their editor.
        rivals = [
            family
            for family in self.fitting("editors")
            if count < 2 or family.is_several or words(family.columns[0])[-1].endswith("s")
        ]
        self.find("editors", rivals)

    def find_label(self) -> None:
        labels = [(role, family) for family in self._free if (role := self._label_role(family))]
        rivals = [(role, family) for role, family in labels if role not in self.roles]
        if not rivals:
            return
        if self.roles.get("chosen"):
            role, family = rivals[0]
            raise Unclear(
                f"both the chosen image and {family.columns[0]!r} could be the label; choose with "
                f"{option(role, family.columns)}, or leave that out with {option(role, [])}"
            )
        role = self._take("the label", rivals)
        if self.roles[role] == ("scores",):
            return  # The native name leaves no doubt.
        for name in self._unused():
            if not _LABEL_WORDS.isdisjoint(words(name)):
                raise Unclear(
                    f"{name!r} looks like a label, and would not be used. To leave it out, add "
                    f"{option(role, self.roles[role])}; to use it, name it there"
                )

    def check_no_image_is_left(self, source_is_given: bool) -> None:
        # A verdict may name a file, and a mask is neither a source nor an edit.
        settled = ["winner", "ranking", "source"] if source_is_given else ["winner", "ranking"]
        for name in self._unused():
            family = Family((name,))
            is_spare = any(map(family.fits, settled)) or {"mask", "masks"} & set(words(name))
            if self._holds(family, "image") and not is_spare:
                role = "chosen" if self.roles.get("chosen") else "candidates"
                raise Unclear(
                    f"{name!r} holds images that would not be used. To leave them out, add "
                    f"{option(role, self.roles[role])}; to use them, name their column as the source, the "
                    "candidates, or the chosen and rejected"
                )

    def _take(self, what: str, rivals: Sequence[tuple[str, Family]]) -> str:
        (role, family), *others = rivals
        if others:
            options = " or ".join(option(role, family.columns) for role, family in rivals[:4])
            both = f"{family.columns[0]!r} and {others[0][1].columns[0]!r}"
            raise Unclear(f"both {both} could hold {what}; choose with {options}")
        if role in ("source", "candidates") and self._holds(family, "image"):
            for name in family.columns:
                if (name, "other") in self._contents and (name, "image") not in self._contents:
                    choice = option(role, (other for other in family.columns if other != name))
                    raise Unclear(
                        f"{name!r} is named like {what} but holds no image; to skip it, add {choice}"
                    )
        self._free.remove(family)
        self.roles[role] = self._lined_up(family.columns) if role != "source" else family.columns
        return role

    def _lined_up(self, columns: tuple[str, ...]) -> tuple[str, ...]:
        """`score_a` goes with `image_a`, in whatever order the candidates were named."""
        wanted, sides = sides_of(self.roles.get("candidates") or columns), sides_of(columns)
        if sides and all(sides) and sorted(wanted) == sorted(sides):
            return tuple(columns[sides.index(side)] for side in wanted)
        return columns

    def _label_role(self, family: Family) -> str | None:
        by_answer = (role for kind, role in _ROLES_OF_ANSWERS.items() if self._holds(family, kind))
        return next(by_answer, None) or next(filter(family.fits, LABEL_ROLES), None)

    def _could_fill(self, role: str) -> bool:
        return role not in self.roles and bool(self.fitting(role))

    def _of_images(self, role: str) -> list[Family]:
        """Beside a column of images, a `source` of plain text says where the row came from."""
        fitting = self.fitting(role)
        return [family for family in fitting if self._holds(family, "image")] or fitting

    def _holds(self, family: Family, kind: str) -> bool:
        return any((name, kind) in self._contents for name in family.columns)

    def _unused(self) -> list[str]:
        return [name for family in self._free for name in family.columns]
