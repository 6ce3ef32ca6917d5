"""Changes to a library, and how a round's changes are grouped for the gate."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Literal, TypeAlias

from editharness.data import Demo
from editharness.evolution.records import EntryChange
from editharness.evolution.settings import Settings
from editharness.library import Entry, Library, Skill
from editharness.library.entries import slug
from editharness.library.entry_file import entry_text

# A shorter run, such as "remove the background", is only how people speak of edits.
_QUOTE_WORDS = 8


@dataclass(frozen=True)
class Proposal:
    action: Literal["add", "rewrite", "delete"]
    entry: Entry

    @property
    def is_measurement(self) -> bool:
        return self.entry.kind == "tool" and self.entry.runs == "instrument"

    @property
    def record(self) -> EntryChange:
        text = "" if self.action == "delete" else entry_text(self.entry)
        return EntryChange(
            action=self.action,
            kind=self.entry.kind,
            name=self.entry.name,
            description=self.entry.description,
            text=text,
        )


Bundle: TypeAlias = tuple[Proposal, ...]
"""Proposals that are accepted or rejected as one."""


def apply(bundle: Bundle, library: Library) -> Library:
    for proposal in sorted(bundle, key=lambda proposal: proposal.entry.kind == "skill"):
        entry = proposal.entry
        if proposal.action == "delete":
            library = library.without(entry.name)
            continue
        if isinstance(entry, Skill):
            # Its tool may have been deleted, be in another bundle, or be no tool at all.
            tools = {tool.name for tool in library.tools}
            entry = entry.model_copy(update={"requires": tuple(n for n in entry.requires if n in tools)})
        library = library.with_entry(entry)
    return library


def stages(proposals: Sequence[Proposal], settings: Settings) -> list[list[Bundle]]:
    """Stages are gated one after another. The bundles of a stage are rivals, and the best may pass."""
    if settings.apply == "skills, then tools":
        by_kind = (tuple(p for p in proposals if p.entry.kind == kind) for kind in ("skill", "tool"))
        return [[bundle] for bundle in by_kind if bundle]
    rivals = [tuple(proposals)]
    if settings.gate == "noise":
        # Many idle measures can drown a few good questions, and the other way round.
        rivals += [tuple(p for p in proposals if p.is_measurement == side) for side in (True, False)]
    return [list(dict.fromkeys(filter(None, rivals)))] if proposals else []


def quoted_demo(entry: Entry, demos: Sequence[Demo]) -> Demo | None:
    """A demo whose instruction the entry repeats at length. One that most demos share is the job."""
    written = _runs(f"{entry.description} {entry.body}")
    quoted = [demo for demo in demos if _runs(demo.instruction) & written]
    return quoted[0] if 0 < 2 * len(quoted) < len(demos) else None


def _runs(text: str) -> set[tuple[str, ...]]:
    words = _words(text)
    return {tuple(words[start : start + _QUOTE_WORDS]) for start in range(len(words) - _QUOTE_WORDS + 1)}


def _words(text: str) -> list[str]:
    # Scripts that are written without spaces count by the character.
    return re.findall(r"[\u0e00-\u0e7f\u3040-\u9fff]|[^\W\u0e00-\u0e7f\u3040-\u9fff]+", text.casefold())


def free_name(wanted: str, taken: Collection[str]) -> str:
    name = slug(wanted) or "entry"
    numbered = (name if number == 1 else f"{name}-{number}" for number in count(1))
    return next(each for each in numbered if each not in (*taken, "base", "verdict"))
