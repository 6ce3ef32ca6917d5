"""Our own protocol: tasks in, whole judgements out."""

from fastapi import APIRouter
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field

from editharness.data import Task
from editharness.errors import BadInput
from editharness.judging import Judgement
from editharness.serving.protocols.common import Base64, Items, LibraryHash, Score, pictures

router = APIRouter(tags=["editharness"])


class TaskBody(BaseModel):
    """A row of a data file, with base64 in place of paths."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    instruction: str
    source: Base64 | Items[Base64]
    candidates: Items[Base64]
    id: str = Field("", max_length=1000, description="Repeated in the judgement.")

    def decode(self) -> Task | BadInput:
        sources = pictures([self.source] if isinstance(self.source, str) else self.source, "source")
        try:
            return Task.of(self.instruction, sources, pictures(self.candidates, "candidate"), id=self.id)
        except BadInput as error:
            return error


class ScoreRequest(BaseModel):
    tasks: Items[TaskBody]


class ScoreResponse(BaseModel):
    library: str = Field(description="The hash of the library that scored.")
    judgements: list[Judgement] = Field(description="One for each task, in order.")
    outage: bool = Field(description="A score is missing because the judge was out of reach. Try again.")


@router.post("/v1/score")
async def score_tasks(body: ScoreRequest, score: Score, library: LibraryHash) -> ScoreResponse:
    """Score tasks. A candidate that cannot be scored is `null`, with the cause in its task's `error`."""
    tasks = await run_in_threadpool(lambda: [task.decode() for task in body.tasks])
    scored = iter(await score([task for task in tasks if isinstance(task, Task)]))
    judgements = [
        next(scored)
        if isinstance(task, Task)
        else Judgement.unscored(sent.id, str(task), candidates=len(sent.candidates), library=library)
        for sent, task in zip(body.tasks, tasks, strict=True)
    ]
    return ScoreResponse(library=library, judgements=judgements, outage=any(j.outage for j in judgements))
