"""People's verdicts, from `left` to `B>A=C`, as scores. What is unknown or ambiguous is an error."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, TypeAlias
from unicodedata import normalize

from editharness.data import cells
from editharness.errors import BadInput

Vote: TypeAlias = Literal["left", "right", "tie", "both bad"]

UNORDERED = (
    "folders have no order. Give them one with --column candidates=FIRST,SECOND, "
    "or name each row's editors in columns model_a and model_b"
)
_BOTH_BAD = {"bothbad", "botharebad", "allbad", "neither", "tie(bothbad)", "a=b=bad"}
_TIES = {"tie", "tied", "equal", "same", "draw", "both", "bothgood", "botharegood", "nopreference", "="}
_TIES |= {"a=b=good"} | _BOTH_BAD
_PLACES = ("first", "second", "third", "fourth")
_NOUN = re.compile(r"^(image|img|candidate|output|option|model|edit|response)")
_NUMERAL = re.compile(r"(\d{1,4})(?:[.,]0+)?")
_SPACING = re.compile(r"[\s_-]+")
_PRAISE = re.compile(r"(vote|isbetter|better|wins)$")


@dataclass(frozen=True)
class Ballot:
    """The candidates of a row, and everything that a label may call them."""

    present: Sequence[bool]
    """For each place in the row, whether it holds a candidate."""
    sides: Sequence[str] = ()
    """Each place's own letter or number, where it has one."""
    names: Sequence[Iterable[str]] = ()
    """Each place's column, editor and file."""
    partial: bool = False
    """The row shows some of the candidates that its ranking names."""
    first_number: Callable[[], int | None] = lambda: None
    """What the file calls its first candidate, 0 or 1, when its labels leave no doubt."""
    ordered: bool = True
    """Otherwise a label must name its candidate, since a place would be a guess."""

    def scores(self, label: Any) -> list[float]:
        """One for each place. A lone winner gets 1 and the others 0."""
        if isinstance(label, list):
            return self._ranked(self._listed(label), label)
        spelled = cells.text(label, "label")
        if spelled.startswith("[[") and spelled.endswith("]]"):
            spelled = spelled[2:-2]
        place = self._named(spelled)
        if place is None and _key(spelled) in _TIES:
            return [0.0] * len(self.present)
        if place is None and re.search("[<>=]", spelled):
            return self._ranked(_tiers(spelled), label)
        place = self._resolved(spelled, place, self.first_number)
        return [float(index == place) for index in range(len(self.present))]

    def _listed(self, label: list[Any]) -> list[list[str]]:
        tiers = [[cells.text(n, "label") for n in (t if isinstance(t, list) else [t])] for t in label]
        if all(isinstance(item, int | float) for item in label):
            order = [item - min(label) for item in label]
            if order != sorted(range(len(order)), key=order.__getitem__):
                raise BadInput(
                    f"{cells.shown(label)} could list the candidates in order or give each one's rank: "
                    "write it like 2>3>1, or use --column rank=NAME"
                )
        return tiers

    def _ranked(self, tiers: list[list[str]], label: Any) -> list[float]:
        if self.partial:
            tiers = [[name for name in tier if _key(name) in self.sides] for tier in tiers]
        # A ranking names every candidate, so it shows by itself where its numbers start.
        first = 0 if any("0" in tier for tier in tiers) else 1
        places = [[self._resolved(name, self._named(name), lambda: first) for name in tier] for tier in tiers]
        if sorted(p for tier in places for p in tier) != [i for i, there in enumerate(self.present) if there]:
            raise BadInput(f"the ranking {cells.shown(label)} must name each candidate once")
        scores = {place: float(level) for level, tier in enumerate(reversed(places)) for place in tier}
        return [scores.get(index, 0.0) for index in range(len(self.present))]

    def _resolved(self, name: str, place: int | None, first_number: Callable[[], int | None]) -> int:
        """The `place` that a name stands for or, if it is no name, the one that it numbers."""
        if place is None:
            if not self.ordered:
                raise BadInput(f"the label {cells.shown(name)} is no editor's name, and {UNORDERED}")
            if numeral := _NUMERAL.fullmatch(name if cells.is_number(name) else _short(name)):
                place = self._numbered(int(numeral[1]), first_number)
        if place is None or not 0 <= place < len(self.present) or not self.present[place]:
            raise BadInput(
                f"the label {cells.shown(name)} names no candidate of this row. Use A, B, tie or a ranking "
                f"such as B>A, or say what it means, as in --column 'winner:{name[:40]}=tie'"
            )
        return place

    def _named(self, name: str) -> int | None:
        if cells.is_number(name):
            return None
        key, short = _key(name), _short(name)
        places = {i for i, names in enumerate(self.names) if key in map(_key, filter(None, names))}
        if self.ordered and (place := self._placed(short)) is not None:
            places.add(place)
        if len(places) > 1 or (places and key in _TIES):
            raise BadInput(f"the label {cells.shown(name)} is ambiguous: it has two meanings in this row")
        return next(iter(places), None)

    def _placed(self, short: str) -> int | None:
        if short in self.sides and short.isalpha():
            return self.sides.index(short)
        has_own_letters = any(len(side) == 1 and side.isalpha() for side in self.sides)
        if re.fullmatch("[a-z]", short) and not has_own_letters:
            return ord(short) - ord("a")
        if short in _PLACES:
            return _PLACES.index(short)
        return int(short == "right") if short in ("left", "right") and len(self.present) == 2 else None

    def _numbered(self, number: int, first_number: Callable[[], int | None]) -> int | None:
        if self.sides and all(side.isdigit() for side in self.sides):
            return next((i for i, side in enumerate(self.sides) if int(side) == number), None)
        if (first := first_number()) is None:
            raise BadInput(
                f"the label {number} is ambiguous: nothing shows how the candidates are numbered. "
                f"Use letters, or say what each number means, as in --column 'winner:{number}=A'"
            )
        return number - first


def vote_of(label: Any) -> Vote:
    """A verdict on a pair, keeping the two kinds of tie apart."""
    left, right = Ballot([True, True]).scores(label)
    if left != right:
        return "left" if left > right else "right"
    return "both bad" if _key(str(label).strip("[] ")) in _BOTH_BAD else "tie"


def translated(label: Any, meanings: Mapping[str, str]) -> Any:
    if not meanings or isinstance(label, list):
        return label
    return meanings.get(cells.text(label, "label").casefold(), label)


def _tiers(ranking: str) -> list[list[str]]:
    if "<" in ranking and ">" in ranking:
        raise BadInput(f"the ranking {cells.shown(ranking)} is ambiguous: it mixes < and >")
    tiers = [[name.strip() for name in tier.split("=")] for tier in re.split("[<>]+", ranking)]
    return tiers[::-1] if "<" in ranking else tiers


@lru_cache(maxsize=256)
def _key(name: str) -> str:
    """`Left is better`, `left_vote` and `left` have one key."""
    key = _SPACING.sub("", normalize("NFC", name).casefold())
    return _PRAISE.sub("", key) or key


def _short(name: str) -> str:
    """The `a` of `Image A`."""
    return _NOUN.sub("", _key(name))
