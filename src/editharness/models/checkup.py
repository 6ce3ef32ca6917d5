"""What a model can do right now, and the fix for whatever it cannot."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from editharness.errors import EditHarnessError, Failure, Outage
from editharness.models import probes
from editharness.models.cases import try_cases, try_many_images
from editharness.models.folder import FolderModel
from editharness.models.local import LocalModel
from editharness.models.protocol import Model, Question, Request

if TYPE_CHECKING:
    from editharness.models.remote.model import RemoteModel

Role = Literal["judge", "orchestrator"]
Status = Literal["ok", "missing", "failed"]

_NO_SIGHT = {
    "judge": "A judge must see. Name a vision-language model; llama-server also needs --mmproj FILE.",
    "orchestrator": "It will work from text alone. Name a vision-language model to show it the images.",
}
_BILLED = "This model is billed by the request, so it states all its answers in one reply. Nothing to fix."
_NO_LOGPROBS = (
    "It will state its answers, which gives coarser scores. For probabilities, serve a model that "
    "answers without reasoning first on vLLM, SGLang, llama-server or Ollama."
)
_NO_SCHEMAS = (
    "A reply that strays from its format will be unscored. vLLM, SGLang, llama-server, Ollama and "
    "current hosted models bind replies to a schema."
)
_NO_ROOM = "Check the server's context length, and its limit on images (vLLM's --limit-mm-per-prompt)."
_FIRST_IMAGE_LOST = (
    "Its answer does not follow the first image, which in real work is the source. Give the server a longer "
    "context, or choose a larger model or a mode that shows fewer images."
)
_WRONG_WAY_ROUND = (
    "It took a blue image for no less red than a red one. Check that the projector, the chat template and "
    "the number type belong to this model."
)
_NOT_GRADED = (
    "Every probability is 0 or 1, so most edits would tie. Start the server without a forced temperature, "
    "top-k or top-p."
)


@dataclass(frozen=True)
class ModelCheck:
    """`failed` stops the model from doing its job; `missing` has a way around it."""

    name: str
    status: Status
    advice: str = ""


@dataclass(frozen=True)
class Checkup:
    role: str
    model: str
    url: str | None
    checks: list[ModelCheck]

    @property
    def passed(self) -> bool:
        return all(check.status != "failed" for check in self.checks)


def examine(model: Model, name: str, role: Role, images: int) -> Iterator[Checkup]:
    """Real requests of up to so many images, never the cache. Each endpoint is examined on its own."""
    if isinstance(model, FolderModel):
        model.prepare()
        yield Checkup(role, name, None, [ModelCheck("the folder takes requests", "ok")])
    elif isinstance(model, LocalModel):
        yield Checkup(role, name, None, _examine_local(model, role, images))
    else:
        from editharness.models.remote.model import RemoteModel

        assert isinstance(model, RemoteModel)
        yield from _examine_remote(model, name, role, images)


def _examine_remote(model: "RemoteModel", name: str, role: Role, images: int) -> Iterator[Checkup]:
    first = None
    for url in model.service.urls:
        try:
            endpoint = model.examined_at(url)
        except EditHarnessError as error:
            mend = f". Start the server, or correct --{role}-url." if isinstance(error, Outage) else ""
            yield Checkup(role, name, url, [ModelCheck("reachable", "failed", f"{error}{mend}")])
            continue
        served, hosted = endpoint.service.served, endpoint.service.hosted
        abilities = served.abilities
        advice = _BILLED if hosted else _NO_LOGPROBS
        checks = _abilities(role, abilities.sees, None if abilities.logprobs else advice, abilities.schemas)
        if abilities.sees and role == "judge":
            checks += _known_cases(endpoint, images, _NO_ROOM)
        elif abilities.sees and not hosted:
            checks.append(_room_for(endpoint, images))
        sighting = served.sightings[url]
        first = first or (url, abilities, sighting)
        first_url, first_abilities, first_sighting = first
        if abilities != first_abilities or not sighting.answers_like(first_sighting):
            advice = f"It differs from {first_url}. Start every endpoint with the same model and options."
            checks.append(ModelCheck("matches the others", "failed", advice))
        yield Checkup(role, name, url, checks)


def _examine_local(model: Model, role: Role, images: int) -> list[ModelCheck]:
    try:
        context = (probes.snow(),) if model.profile.sees else ()
        answers = model.ask([Question(context, probes.QUESTION)]) if role == "judge" else ()
        (reply,) = model.generate([Request((*context, probes.QUESTION), probes.Password, probes.SHORT_REPLY)])
    except EditHarnessError as error:
        return [ModelCheck("reachable", "failed", str(error))]
    if answers and isinstance(answers[0], EditHarnessError):
        return [ModelCheck("reachable", "failed", str(answers[0]))]
    checks = _abilities(role, model.profile.sees, None, probes.holds_password(reply))
    if model.profile.sees and role == "judge":
        checks += _known_cases(model, images, "Choose a lower resolution, or a mode that shows fewer images.")
    return checks


def _abilities(role: Role, sees: bool, no_logprobs: str | None, schemas: bool) -> list[ModelCheck]:
    if no_logprobs and role == "orchestrator":
        no_logprobs = "An orchestrator needs none."
    return [
        ModelCheck("reachable", "ok"),
        _check("sees images", sees, _NO_SIGHT[role], "failed" if role == "judge" else "missing"),
        _check("log-probabilities", not no_logprobs, no_logprobs or "", "missing"),
        _check("schema-bound replies", schemas, _NO_SCHEMAS, "missing"),
    ]


def _known_cases(model: Model, images: int, advice: str) -> list[ModelCheck]:
    try:
        results = try_cases(model, images)
    except Failure as failure:
        return [ModelCheck(_takes(model, images), "failed", f"{failure}. {advice}")]
    checks = [
        ModelCheck(_takes(model, images), "ok"),
        _check("answers the right way round", results.sees_last, _WRONG_WAY_ROUND),
        _check("reads the first image", results.sees_first, _FIRST_IMAGE_LOST),
    ]
    if model.profile.reading == "probabilities":
        checks.append(_check("graded answers", results.graded, _NOT_GRADED))
    return checks


def _room_for(model: Model, images: int) -> ModelCheck:
    try:
        try_many_images(model, images)
    except Failure as failure:
        return ModelCheck(_takes(model, images), "failed", f"{failure}. {_NO_ROOM}")
    return ModelCheck(_takes(model, images), "ok")


def _takes(model: Model, images: int) -> str:
    return f"takes {images} images of {model.profile.resolution} pixels"


def _check(name: str, passed: bool, advice: str, otherwise: Status = "failed") -> ModelCheck:
    return ModelCheck(name, "ok") if passed else ModelCheck(name, otherwise, advice)
