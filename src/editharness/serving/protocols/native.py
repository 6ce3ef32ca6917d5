"""Our own protocol: tasks in, whole judgements out."""

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field

from editharness.data import Task
from editharness.data.outside import outside_columns
from editharness.errors import BadInput
from editharness.judging import Judgement
from editharness.serving.protocols.fields import Base64, Items, pictures
from editharness.serving.protocols.scoring import score

router = APIRouter(tags=["editharness"])


class TaskBody(BaseModel):
    """A row of a data file, with base64 in place of paths."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    instruction: str
    source: Base64 | Items[Base64]
    candidates: Items[Base64]
    id: str = Field("", max_length=1000, description="Repeated in the judgement.")
    outside: dict[str, Items[float | None]] = Field({}, description="By name, a number for each candidate.")

    def decode(self) -> Task | BadInput:
        sources = pictures([self.source] if isinstance(self.source, str) else self.source, "source")
        candidates, columns = pictures(self.candidates, "candidate"), outside_columns(self.outside)
        try:
            return Task.of(self.instruction, sources, candidates, id=self.id, columns=columns)
        except BadInput as error:
            return error


class ScoreRequest(BaseModel):
    tasks: Items[TaskBody]


class ScoreResponse(BaseModel):
    library: str = Field(description="The hash of the library that scored.")
    judgements: list[Judgement] = Field(description="One for each task, in order.")
    outage: bool = Field(description="A score is missing because the judge was out of reach. Try again.")


@router.post("/v1/score")
async def score_tasks(body: ScoreRequest, request: Request) -> ScoreResponse:
    """Score tasks. A candidate that cannot be scored is `null`, with the cause in its task's `error`."""
    library = request.app.state.library
    tasks = await run_in_threadpool(lambda: [task.decode() for task in body.tasks])
    scored = iter(await score(request, [task for task in tasks if isinstance(task, Task)]))
    judgements = [
        next(scored)
        if isinstance(task, Task)
        else Judgement.unscored(sent.id, str(task), candidates=len(sent.candidates), library=library)
        for sent, task in zip(body.tasks, tasks, strict=True)
    ]
    return ScoreResponse(library=library, judgements=judgements, outage=any(j.outage for j in judgements))
