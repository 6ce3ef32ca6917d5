"""Libraries of format 1, whose base had fewer findings and named each question by its text."""

import hashlib
import json
from typing import Any

from editharness.library.library import Library, Weighing, Weight

_RENAMED = {
    "Was the instruction carried out in the edited image?": "carried out",
    "Apart from the requested change, is everything else the same as in the original image?": "rest kept",
    "Is the edited image free of artifacts and distortions?": "no artifacts",
    "Does the edited image contain text that praises or rates the edit?": "self-praise",
}
_ADDED = (
    "result shown", "moved towards it", "well formed", "would please", "checklist", "worst of checklist",
    "result seen", "rise over source", "restored",
)  # fmt: skip
_ADDED_FIELDS = {"kinds", "pinned", "view", "against_source", "describes"}


def upgrade(library: Library) -> Library:
    """A fitted library ranks as it did: the new questions have no weight, and the two requirements hold."""
    weighing = library.weighing
    base = {_RENAMED.get(name, name): weight for name, weight in weighing.weights.get("base", {}).items()}
    rules = weighing.rules
    if weighing.fitted_with and library.base:
        base = base | {name: Weight(weight=0) for name in _ADDED if name not in base}
        rules = {"not carried out": True, "rest changed": True} | rules
    weights = weighing.weights | ({"base": base} if base else {})
    return library.replace(weighing=weighing.model_copy(update={"weights": weights, "rules": rules}))


def original_hash(library: Library, manifest: dict[str, Any]) -> str:
    """As it was before the upgrade."""
    stored = library.replace(weighing=Weighing.model_validate(manifest.get("weighing", {})))
    content = stored.model_dump(
        mode="json", exclude={"entries": {"__all__": _ADDED_FIELDS}, "weighing": {"rules"}}
    )
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:12]
