"""What an instruction asks for. It is read once, and shared by all of its candidates."""

import json
import re
from typing import Annotated, Literal, TypeAlias, get_args

from pydantic import BaseModel, ConfigDict, WithJsonSchema

from editharness.library.kinds import KINDS, PLACEHOLDER, Kind

Effect: TypeAlias = Literal[
    "blur", "smoothing", "sharpening", "saturation", "pattern", "blank", "transparency"
]
EFFECTS: tuple[Effect, ...] = get_args(Effect)
_VAGUE = {"before": "what was there before", "after": "the requested result"}
# So that a table stores the kinds as columns.
_A_FIELD_EACH = {"type": "object", "properties": {kind: {"type": "number"} for kind in KINDS}}


class Intent(BaseModel):
    model_config = ConfigDict(frozen=True)

    kinds: Annotated[dict[Kind, float], WithJsonSchema(_A_FIELD_EACH)]
    """The probability of each. An instruction can mix them, so they need not add up to 1."""
    before: str = ""
    """What is seen before the edit, and should be gone after it."""
    after: str = ""
    """What is seen after the edit. It is empty for a removal."""
    effects: tuple[Effect, ...] = ()
    """What it asks for that would otherwise be a fault."""
    checklist: tuple[str, ...] = ()
    """Yes-or-no questions that a good edit passes. Only a capable judge writes them."""

    @property
    def main_kinds(self) -> list[Kind]:
        """The likeliest, and any that is at least half as likely."""
        # With every chance at 0, `none` must not count, or the untouched source would lose its floor.
        ranked = sorted(filter(self.kinds.get, self.kinds), key=lambda kind: -self.kinds[kind])
        return [kind for kind in ranked if self.kinds[kind] >= self.kinds[ranked[0]] / 2]

    def asks_for(self, *wanted: Kind | Effect) -> bool:
        return any(each in wanted for each in (*self.main_kinds, *self.effects))

    def can_fill(self, text: str) -> bool:
        return all(getattr(self, name) for name in PLACEHOLDER.findall(text))

    def fill(self, text: str, *, in_json: bool = False) -> str:
        """A phrase that this intent lacks is put vaguely in prose, and left empty in JSON."""

        def phrase(placeholder: re.Match[str]) -> str:
            words: str = getattr(self, placeholder[1])
            return json.dumps(words)[1:-1] if in_json else words or _VAGUE[placeholder[1]]

        return PLACEHOLDER.sub(phrase, text)

    def __str__(self) -> str:
        change = f"{self.before} → {self.after or 'gone'}" if self.before else self.after
        return "; ".join(filter(None, [", ".join((*self.main_kinds, *self.effects)), change]))
