"""The orchestrator's part of a round: diagnose the mistakes, then write each change in its own prompt."""

from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, Literal, TypeVar

import numpy as np
from pydantic import ValidationError

from editharness.errors import BadInput, Failure, explain
from editharness.evolution import drafts
from editharness.evolution.analysis import Analysis
from editharness.evolution.bench import unless_outage
from editharness.evolution.proposals import Proposal, quoted_demo
from editharness.evolution.settings import Settings
from editharness.evolution.significance import LEAST_GAIN
from editharness.instruments import Learner
from editharness.judging.observer import Observer
from editharness.judging.showing import name_images, present, show
from editharness.judging.tools import check_tools, query
from editharness.library import Entry, Library, Tool
from editharness.library.entries import slug
from editharness.library.folder import entry_text
from editharness.models import Part, Reply, Request
from editharness.templates import render

R = TypeVar("R", bound=Reply)
_LEADS_A_ROUND = 2
_REPLY_TOKENS = 4096


@dataclass(frozen=True)
class _Brief:
    """One entry to write."""

    template: str
    schema: type[Reply]
    aim: str
    instrument: str = ""
    """When given, only its parameters are written."""
    replaces: Entry | None = None
    values: dict[str, Any] = field(default_factory=dict)


@dataclass
class Proposed:
    diagnosis: str = ""
    proposals: list[Proposal] = field(default_factory=list)
    dropped: list[tuple[Proposal | None, str]] = field(default_factory=list)
    """What never reached the gate, and why."""


class Orchestrator:
    """A small model follows one short prompt at a time, and a large one loses nothing by it."""

    def __init__(
        self, observer: Observer, settings: Settings, analysis: Analysis, rng: np.random.Generator
    ) -> None:
        self._observer = observer
        self._settings = settings
        self._analysis = analysis
        self._library = analysis.library
        self._rng = rng
        self._direct = self._library.mode == "direct"

    def propose(self) -> Proposed:
        proposed = Proposed()
        briefs = self._follow_leads()
        [plan] = self._generate([self._plan_request()])
        if isinstance(plan, Failure):
            proposed.dropped.append((None, f"the orchestrator's plan failed: {plan}"))
        else:
            fields = plan.model_dump()
            proposed.diagnosis = fields["diagnosis"]
            briefs += self._follow_plan(fields)
            if (doomed := self._library.get(fields.get("delete", ""))) and doomed.name != fields["rewrite"]:
                proposed.proposals.append(Proposal("delete", doomed))
        requests = [self._draft_request(b, proposed.diagnosis) for b in briefs if b.schema.model_fields]
        written = iter(self._generate(requests))
        for brief in briefs:
            draft = next(written) if brief.schema.model_fields else brief.schema()
            self._admit(brief, draft, proposed, self._settings.tool_rewrites)
        return proposed

    def _plan_request(self) -> Request[Reply]:
        aims = ["new_skill", "new_tool"] if self._settings.judge_entries else []
        schema = drafts.plan_schema([entry.name for entry in self._library.entries], aims)
        parts: list[Part] = []
        if self._observer.orchestrator.model.profile.sees:
            for number, case in enumerate(self._analysis.wrong + self._analysis.right, 1):
                parts += [f"\n\nImages of case {number}.\n", *show(name_images(case.demo.sources, []))]
                for name, side in case.sides.items():
                    parts += [f"\n{name} edit:", side.edit.candidate]
        text = render(
            __package__, "plan", analysis=self._analysis, keys=list(schema.model_fields), text_of=entry_text
        )
        return Request((*parts, f"\n\n{text}" if parts else text), schema, _REPLY_TOKENS, self._seed())

    def _follow_leads(self) -> list[_Brief]:
        """The instruments that the survey found promising, and phrases, which it cannot judge unwritten."""
        # One that lost to this very library would lose again, at a stricter level. A learner's level stays,
        # and it may have lost only for the few sources that were held out in that round.
        lost = "".join(
            c.text for t in self._analysis.history if t.parent == self._library.hash for c in t.changes
        )
        fresh = [
            lead
            for lead in self._analysis.leads
            if f"instrument: {lead.instrument}\n" not in lost
            or isinstance(self._observer.instruments[lead.instrument], Learner)
        ]
        chosen = [lead for lead in fresh if lead.gain > LEAST_GAIN][:_LEADS_A_ROUND]
        chosen += [
            lead for lead in self._analysis.leads if lead.instrument == "phrases" and lead not in chosen
        ]
        return [self._instrument_brief(lead.instrument, " ".join(lead.observations)) for lead in chosen]

    def _follow_plan(self, plan: dict[str, str]) -> list[_Brief]:
        briefs = [
            self._judge_brief(kind, aim) for kind in ("skill", "tool") if (aim := plan.get(f"new_{kind}"))
        ]
        if old := self._library.get(plan.get("rewrite", "")):
            if isinstance(old, Tool) and old.instrument:
                if old.parameters:
                    briefs.append(replace(self._instrument_brief(old.instrument, ""), replaces=old))
            else:
                briefs.append(replace(self._judge_brief(old.kind, old.description), replaces=old))
        return briefs

    def _judge_brief(self, kind: str, aim: str) -> _Brief:
        if kind == "tool":
            return (
                _Brief("close_look", drafts.CloseLookDraft, aim)
                if self._direct
                else _Brief("tool", drafts.ToolDraft, aim)
            )
        tools = [tool.name for tool in self._library.tools]
        schema = drafts.SkillDraft if self._direct else drafts.reasoned_skill_draft(tools)
        return _Brief("skill", schema, aim, values={"reasoned": not self._direct, "tools": tools})

    def _instrument_brief(self, name: str, aim: str) -> _Brief:
        instrument = self._observer.instruments[name]
        values = {
            "summary": instrument.summary,
            "parameters": instrument.parameters.model_json_schema()["properties"],
        }
        return _Brief("instrument", drafts.parameters_draft(instrument), aim, name, values=values)

    def _draft_request(self, brief: _Brief, diagnosis: str, fault: str = "") -> Request[Reply]:
        old = entry_text(brief.replaces) if brief.replaces else ""
        values = {
            "analysis": self._analysis,
            "diagnosis": diagnosis,
            "aim": brief.aim,
            "old": old,
            "fault": fault,
        }
        text = render(__package__, f"write_{brief.template}", **values, **brief.values)
        return Request((text,), brief.schema, _REPLY_TOKENS, self._seed())

    def _admit(self, brief: _Brief, draft: Reply | Failure, proposed: Proposed, rewrites: int) -> None:
        """Turn a draft into a proposal, or record why it is none."""
        if isinstance(draft, Failure):
            proposed.dropped.append((None, f"the orchestrator's draft failed: {draft}"))
            return
        taken = {entry.name for entry in self._library.entries} | {p.entry.name for p in proposed.proposals}
        action: Literal["add", "rewrite"] = "rewrite" if brief.replaces else "add"
        try:
            entry = self._entry(brief, draft, taken)
            check_tools(
                Library(entries=(entry,) if isinstance(entry, Tool) else ()), self._observer.instruments
            )
        except (ValidationError, BadInput) as error:
            cause = explain(error) if isinstance(error, ValidationError) else error
            proposed.dropped.append((None, f"the orchestrator's draft is not a valid entry: {cause}"))
            return
        proposal = Proposal(action, entry)
        if demo := quoted_demo(entry, self._analysis.training):
            proposed.dropped.append(
                (proposal, f"it quotes the demo {demo.id}, and an entry must be a general rule")
            )
        elif entry == brief.replaces:
            proposed.dropped.append((proposal, "it changes nothing"))
        elif not (fault := self._try_out(entry)):
            proposed.proposals.append(proposal)
        elif rewrites:
            [again] = self._generate([self._draft_request(brief, proposed.diagnosis, fault)])
            self._admit(brief, again, proposed, rewrites - 1)
        else:
            proposed.dropped.append((proposal, f"it gave no valid output: {fault}"))

    def _entry(self, brief: _Brief, draft: Reply, taken: set[str]) -> Entry:
        wanted = draft.name if isinstance(draft, drafts.Draft) else brief.instrument
        name = brief.replaces.name if brief.replaces else _free_name(wanted, taken)
        if isinstance(draft, drafts.Draft):
            return draft.entry(name)
        parameters = draft.model_dump(mode="json")
        return drafts.instrument_tool(name, self._observer.instruments, brief.instrument, parameters)

    def _try_out(self, entry: Entry) -> str:
        """What goes wrong when a query tool is run once, where the settings ask for that."""
        if not (self._settings.tool_rewrites and isinstance(entry, Tool) and entry.runs == "query"):
            return ""
        demo = self._analysis.training[0]
        context = present(name_images(demo.sources, demo.candidates[:1]), demo.instruction)
        request = query(self._observer, entry, context)
        [reply] = unless_outage(self._observer.judge.generate([request]))
        return str(reply) if isinstance(reply, Failure) else ""

    def _generate(self, requests: list[Request[R]]) -> list[R | Failure]:
        return unless_outage(self._observer.orchestrator.generate(requests))

    def _seed(self) -> int:
        return int(self._rng.integers(2**31))


def _free_name(wanted: str, taken: set[str]) -> str:
    name = slug(wanted)
    return next(n for n in (name if i == 1 else f"{name}-{i}" for i in count(1)) if n not in taken)
