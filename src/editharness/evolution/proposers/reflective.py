"""One rich call, for a capable orchestrator: it sees the evidence whole, and may write any entry."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field, ValidationError

from editharness.errors import Failure, explain
from editharness.evolution.analysis import Analysis, Case
from editharness.evolution.proposers.admission import Admission
from editharness.evolution.proposers.transcript import Transcript
from editharness.evolution.settings import Settings
from editharness.instruments import instrument_names
from editharness.judging.models import Models
from editharness.judging.planning import needs_intent
from editharness.judging.reading import is_capable
from editharness.judging.showing import name_images, show
from editharness.library import Entry
from editharness.library.entries import slug
from editharness.library.entry_file import entry_text, make_entry
from editharness.library.views import REGIONS
from editharness.models import Part, Reply, Request
from editharness.support.templates import render

_WRONG_SHOWN, _RIGHT_SHOWN = 10, 4
_MOST_IMAGES = 40
_REPLY_TOKENS = 16_000


class _Written(Reply):
    kind: Literal["skill", "tool"]
    name: str = Field(json_schema_extra={"maxLength": 64})
    description: str = Field(json_schema_extra={"maxLength": 600})
    metadata: list[str] = Field(
        json_schema_extra={"maxItems": 8, "items": {"type": "string", "maxLength": 200}}
    )
    body: str = Field(json_schema_extra={"maxLength": 6000})


class _Reflection(Reply):
    diagnosis: str = Field(json_schema_extra={"maxLength": 3000})
    write: list[_Written]
    delete: list[str]


@dataclass(frozen=True)
class Reflective:
    models: Models
    settings: Settings
    transcript: Transcript

    def propose(self, analysis: Analysis, admission: Admission) -> None:
        """An entry that is not valid goes back with its fault, to be mended."""
        prompt, faults = self._prompt(analysis), list[tuple[_Written, Entry | None, str]]()
        given_up = []
        for attempt in range(1 + max(1, self.settings.tool_rewrites)):
            mend = [f"\n\n{render(__package__, 'mend', faults=faults)}"] if faults else []
            seed = int(analysis.rng.integers(2**31))
            [reply] = self.transcript.generate([Request((*prompt, *mend), _Reflection, _REPLY_TOKENS, seed)])
            if isinstance(reply, Failure):
                admission.drop(None, f"the orchestrator's reply failed: {reply}")
                break
            if not attempt:
                admission.proposed.diagnosis = reply.diagnosis
            given_up += [each for each in faults if each[0].name not in {new.name for new in reply.write}]
            tried = [(written, *self._admit(written, admission)) for written in reply.write]
            faults = [(written, entry, fault) for written, entry, fault in tried if fault]
            for name in reply.delete:
                admission.delete(name)
            if not faults:
                break
        for written, entry, fault in given_up + faults:
            admission.drop(
                entry, fault if entry else f"the draft {written.name!r} is not a valid entry: {fault}"
            )

    def _admit(self, written: _Written, admission: Admission) -> tuple[Entry | None, str]:
        """The entry, when it can be read, and its fault, when it has one."""
        metadata = {
            key: value for key, _, value in (line.partition(":") for line in written.metadata if line.strip())
        }
        try:
            entry, slips = make_entry(
                written.kind, slug(written.name), written.description, metadata, written.body
            )
        except ValueError as error:
            return None, explain(error) if isinstance(error, ValidationError) else str(error)
        is_measurement = entry.kind == "tool" and entry.instrument
        if not (self.settings.instruments if is_measurement else self.settings.judge_entries):
            return entry, "this run takes no entries of that sort"
        return entry, "; ".join(slips) or admission.write(entry, may_replace=True)

    def _prompt(self, analysis: Analysis) -> list[Part]:
        models, library = self.models, analysis.library
        names = instrument_names() if self.settings.instruments else []
        values = {
            "analysis": analysis,
            "settings": self.settings,
            "direct": library.mode == "direct",
            "judge": models.judge.model.profile,
            "is_small": needs_intent(library) and not is_capable(models, models.judge),
            "instruments": {name: models.instruments[name] for name in names},
            "regions": REGIONS,
            "text_of": entry_text,
        }
        parts: list[Part] = [render(__package__, "reflect", **values)]
        images = 0
        for number, case in enumerate(analysis.wrong[:_WRONG_SHOWN] + analysis.right[:_RIGHT_SHOWN], 1):
            parts.append(f"\n\n{render(__package__, 'case', case=case, number=number)}\n")
            images += len(case.demo.sources) + len(case.sides)
            if models.orchestrator.model.profile.sees and images <= _MOST_IMAGES:
                parts += _images(case)
        return [*parts, f"\n\n{render(__package__, 'reflect_reply', **values)}"]


def _images(case: Case) -> list[Part]:
    parts = list(show(name_images(case.demo.sources, [])))
    for name, side in case.sides.items():
        parts += [f"\n{name} edit:", side.edit.candidate]
    return parts
