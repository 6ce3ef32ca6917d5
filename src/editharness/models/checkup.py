"""What a model can do right now, and the fix for whatever it cannot."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from editharness.errors import EditHarnessError, Outage
from editharness.models import probes
from editharness.models.folder import FolderModel
from editharness.models.local import LocalModel
from editharness.models.protocol import Model, Profile, Question, Request

if TYPE_CHECKING:
    from editharness.models.remote.model import RemoteModel

Role = Literal["judge", "orchestrator"]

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


@dataclass(frozen=True)
class Check:
    """`failed` stops the model from doing its job; `missing` has a way around it."""

    name: str
    status: Literal["ok", "missing", "failed"]
    advice: str = ""


@dataclass(frozen=True)
class Checkup:
    role: Role
    model: str
    url: str | None
    checks: list[Check]

    @property
    def passed(self) -> bool:
        return all(check.status != "failed" for check in self.checks)


def examine(model: Model, name: str, role: Role) -> Iterator[Checkup]:
    """Real requests, never the cache. Each endpoint of a model is examined on its own."""
    if isinstance(model, FolderModel):
        model.prepare()
        yield Checkup(role, name, None, [Check("the folder takes requests", "ok")])
        return
    if isinstance(model, LocalModel):
        yield Checkup(role, name, None, _examine_local(model, role))
        return
    from editharness.models.remote.model import RemoteModel

    assert isinstance(model, RemoteModel)
    profiles: dict[Profile, str] = {}
    for url in model.urls:
        checks = _examine_endpoint(model, url, role)
        if checks[0].status == "ok":
            if other := next((at for profile, at in profiles.items() if profile != model.profile), None):
                advice = f"It differs from {other}. Start every endpoint with the same model and options."
                checks.append(Check("matches the others", "failed", advice))
            profiles[model.profile] = url
        yield Checkup(role, name, url, checks)


def _examine_endpoint(model: "RemoteModel", url: str, role: Role) -> list[Check]:
    try:
        able = model.examine(url)
    except Outage as error:
        return [Check("reachable", "failed", f"{error}. Start the server, or correct --{role}-url.")]
    except EditHarnessError as error:
        return [Check("reachable", "failed", str(error))]
    no_logprobs = _BILLED if model.hosted else _NO_LOGPROBS
    return _checks(role, able.sees, None if able.logprobs else no_logprobs, able.schemas)


def _examine_local(model: Model, role: Role) -> list[Check]:
    try:
        context = (probes.snow(),) if model.profile.sees else ()
        (answer,) = model.ask([Question(context, probes.QUESTION)])
        (reply,) = model.generate([Request((*context, probes.QUESTION), probes.Password, probes.SHORT_REPLY)])
    except EditHarnessError as error:
        return [Check("reachable", "failed", str(error))]
    if isinstance(answer, EditHarnessError):
        return [Check("reachable", "failed", str(answer))]
    return _checks(role, model.profile.sees, None, probes.holds_password(reply))


def _checks(role: Role, sees: bool, no_logprobs: str | None, schemas: bool) -> list[Check]:
    def check(name: str, advice: str | None, *, needed: bool = False) -> Check:
        return Check(name, "failed" if needed else "missing", advice) if advice else Check(name, "ok")

    if no_logprobs and role == "orchestrator":
        no_logprobs = "An orchestrator needs none."
    return [
        check("reachable", None),
        check("sees images", None if sees else _NO_SIGHT[role], needed=role == "judge"),
        check("log-probabilities", no_logprobs),
        check("schema-bound replies", None if schemas else _NO_SCHEMAS),
    ]
