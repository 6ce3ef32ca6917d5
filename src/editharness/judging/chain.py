"""The paper's chain: apply the rubrics, call tools, give a verdict."""

from collections.abc import Generator, Mapping, Sequence
from functools import lru_cache
from typing import Any, Literal, TypeAlias

from pydantic import Field, create_model

from editharness.data import Edit, Picture
from editharness.errors import Failure
from editharness.judging.asking import guides_first
from editharness.judging.judgement import Step
from editharness.judging.models import Models
from editharness.judging.showing import crop, name_images, present, show
from editharness.judging.tools import capped, query, run_instrument
from editharness.library import Entry, Skill, Tool
from editharness.library.views import REGIONS
from editharness.models import Reply, Request
from editharness.support.templates import render

MAX_TOOL_CALLS = 5
_NO_TOOL = "no tool"

# Yields each request and is sent its reply, so that many chains advance together.
_Steps: TypeAlias = Generator[Request[Reply], Any, Any]


class Chain:
    """One line of reasoning about one or more candidates, which ends in a reply to `verdict`."""

    def __init__(
        self,
        models: Models,
        edits: Sequence[Edit],
        entries: Sequence[Entry],
        verdict: type[Reply],
        ask: str,
    ) -> None:
        """`ask` is the text that asks for the verdict."""
        self._observer = models
        self._edits = edits
        self._images = name_images(edits[0].sources, [edit.candidate for edit in edits])
        self._skills = [entry for entry in entries if isinstance(entry, Skill)]
        self._tools = {entry.name: entry for entry in entries if isinstance(entry, Tool)}
        self._verdict = verdict, ask
        self.steps: list[Step] = []

    def run(self) -> _Steps:
        if self._skills:
            yield from self._apply_rubrics()
        if self._tools:
            yield from self._use_tools()
        verdict = yield self._request(*self._verdict)
        self.steps.append(Step(kind="verdict", text=verdict.model_dump_json(by_alias=True)))
        return verdict

    def _apply_rubrics(self) -> _Steps:
        names = tuple(skill.name for skill in self._skills)
        schema = _notes_schema(names, self._observer.reply_tokens)
        notes = yield self._request(schema, render(__package__, "apply_rubrics", names=names))
        self.steps += [
            Step(kind="rubric", entry=n, text=text) for n, (_, text) in zip(names, notes, strict=True)
        ]

    def _use_tools(self) -> _Steps:
        owed = dict.fromkeys(tool for skill in self._skills for tool in skill.requires)
        made = set()
        for _ in range(MAX_TOOL_CALLS):
            choices = tuple(owed) or (*self._tools, _NO_TOOL)
            schema = _call_schema(choices, tuple(self._images), self._observer.reply_tokens)
            ask = render(
                __package__, "call_tool", choices=choices, images=list(self._images), regions=REGIONS
            )
            call = yield self._request(schema, ask)
            # The same call again would get the same answer.
            if call.tool == _NO_TOOL or (signature := call.model_dump_json(exclude={"doubt"})) in made:
                return
            made.add(signature)
            owed.pop(call.tool, None)
            self.steps.append(Step(kind="call", entry=call.tool, text=call.model_dump_json(exclude={"tool"})))
            seen = yield from self._observe(self._tools[call.tool], call)
            self.steps.append(Step(kind="observation", entry=call.tool, text=seen))

    def _observe(self, tool: Tool, call: Any) -> _Steps:
        named = {name: picture for name, picture in self._images.items() if name in call.images}
        edits = self._edits_in(named)
        if tool.runs == "instrument":
            return "\n".join(
                f"{name}: {finding.name} = {finding.value:.3g} ({finding.evidence})"
                for name, edit in edits.items()
                for finding in run_instrument(self._observer, tool, edit)
            )
        if tool.runs == "inline":
            schema = _notes_schema(("result",), self._observer.reply_tokens)
            reply = yield self._request(schema, render(__package__, "follow_tool", tool=tool))
            return reply.note_0
        images = crop(named, call.region, next(iter(edits.values())))
        reply = yield query(self._observer, tool, present(images, self._edits[0].instruction), call.question)
        return reply.model_dump_json(by_alias=True)

    def _edits_in(self, named: Mapping[str, Picture]) -> dict[str, Edit]:
        """The edits that a call names, or all of them when it names only sources."""
        edits = dict(zip(list(self._images)[-len(self._edits) :], self._edits, strict=True))
        return {name: edit for name, edit in edits.items() if name in named} or edits

    def _request(self, schema: type[Reply], ask: str) -> Request[Reply]:
        guides = render(__package__, "chain_guides", skills=self._skills, tools=self._tools.values())
        is_hosted = self._observer.judge.model.profile.reading == "stated"
        first, later = (guides, "") if is_hosted else ("", guides)
        instruction = self._edits[0].instruction
        text = render(__package__, "chain", instruction=instruction, guides=later, steps=self.steps, ask=ask)
        parts = (*guides_first(first), *show(self._images), f"\n{text}")
        return Request(parts, schema, self._observer.reply_tokens)


def run_chains(models: Models, chains: Sequence[Chain]) -> list[Any]:
    """Each chain's verdict, or the `Failure` that ended it."""
    running = {index: chain.run() for index, chain in enumerate(chains)}
    replies: dict[int, Any] = dict.fromkeys(running)
    outcomes: dict[int, Any] = {}
    while replies:
        requests = {}
        for index, reply in replies.items():
            try:
                steps = running[index]
                requests[index] = steps.throw(reply) if isinstance(reply, Failure) else steps.send(reply)
            except StopIteration as end:
                outcomes[index] = end.value
            except Failure as failure:
                outcomes[index] = failure
        replies = dict(zip(requests, models.judge.generate(list(requests.values())), strict=True))
    return [outcomes[index] for index in range(len(chains))]


@lru_cache(256)
def _notes_schema(names: tuple[str, ...], reply_tokens: int) -> type[Reply]:
    room = reply_tokens - 12 * (len(names) - 1)
    fields: dict[str, Any] = {
        f"note_{i}": (str, capped(room, len(names), alias=n)) for i, n in enumerate(names)
    }
    return create_model("Notes", __base__=Reply, **fields)


@lru_cache(256)
def _call_schema(tools: tuple[str, ...], images: tuple[str, ...], reply_tokens: int) -> type[Reply]:
    one_of: Any = Literal
    many: Any = list
    return create_model(
        "ToolCall",
        __base__=Reply,
        doubt=(str, capped(reply_tokens - 24, 2)),
        tool=(one_of[tools], ...),
        images=(many[one_of[images]], Field(min_length=1, json_schema_extra={"maxItems": len(images)})),
        region=(one_of[REGIONS], ...),
        question=(str, capped(reply_tokens - 24, 2)),
    )
