"""Changes to a library, and how a round's changes are grouped for the gate."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from editharness.data import Demo
from editharness.evolution.records import Change
from editharness.judging.direct import closed_outputs
from editharness.library import Entry, Library, Skill
from editharness.library.folder import entry_text

_QUOTE_WORDS = 6


@dataclass(frozen=True)
class Proposal:
    action: Literal["add", "rewrite", "delete"]
    entry: Entry

    @property
    def record(self) -> Change:
        text = "" if self.action == "delete" else entry_text(self.entry)
        return Change(
            action=self.action,
            kind=self.entry.kind,
            name=self.entry.name,
            description=self.entry.description,
            text=text,
        )


Bundle: TypeAlias = tuple[Proposal, ...]
"""Proposals that are accepted or rejected as one."""


def apply(bundle: Bundle, library: Library) -> Library:
    for proposal in bundle:
        entry = proposal.entry
        if proposal.action == "delete":
            library = library.without(entry.name)
            continue
        if isinstance(entry, Skill):
            # A tool may have been deleted since the skill was written.
            entry = entry.model_copy(update={"requires": tuple(filter(library.get, entry.requires))})
        library = library.with_entry(entry)
    return library


def shortenings(entry: Entry) -> list[Proposal]:
    """The entry without one of its yes-or-no questions, for each in turn. The last one always stays."""
    if isinstance(entry, Skill):
        items = list(entry.criteria)
    else:
        items = list(map(str, entry.outputs)) if closed_outputs(entry) else []
    lines = entry.body.splitlines()
    bodies = ["\n".join(line for line in lines if line != f"- {item}") for item in items if items[1:]]
    return [
        Proposal("rewrite", type(entry)(**entry.model_dump() | {"body": body}))
        for body in bodies
        if body != entry.body
    ]


def stages(proposals: Sequence[Proposal], how: str) -> list[list[Bundle]]:
    """Stages are gated one after another. The bundles of a stage compete, the best first."""
    skills, tools = (tuple(p for p in proposals if p.entry.kind == kind) for kind in ("skill", "tool"))
    arranged: dict[str, list[list[Bundle]]] = {
        "separately": [[(proposal,) for proposal in proposals]],
        "together": [[tuple(proposals)]],
        "skills, then tools": [[skills], [tools]],
    }
    return [list(filter(None, stage)) for stage in arranged[how]]


def quoted_demo(entry: Entry, demos: Sequence[Demo]) -> Demo | None:
    """A demo whose instruction the entry repeats. One that most demos share is the job, and no quote."""
    text = f" {' '.join(_words(f'{entry.description} {entry.body}'))} "
    for demo in demos:
        words = _words(demo.instruction)
        length = min(len(words), _QUOTE_WORDS)
        for start in range(len(words) - length + 1 if length >= 3 else 0):
            run = " ".join(words[start : start + length])
            if f" {run} " in text and 2 * sum(run in " ".join(_words(d.instruction)) for d in demos) < len(
                demos
            ):
                return demo
    return None


def _words(text: str) -> list[str]:
    # Scripts that are written without spaces count by the character.
    return re.findall(r"[\u0e00-\u0e7f\u3040-\u9fff]|[^\W\u0e00-\u0e7f\u3040-\u9fff]+", text.casefold())
