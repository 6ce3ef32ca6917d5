"""How hard and how long a server is tried."""

import os

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from editharness.errors import BadInput, explain


class RequestLimits(BaseModel):
    """Each field can be set by a variable, such as `EDITHARNESS_TIMEOUT`."""

    model_config = ConfigDict(
        frozen=True,
        allow_inf_nan=False,
        alias_generator=lambda name: f"EDITHARNESS_{name.upper()}",
        validate_by_name=True,
    )

    concurrency: int = Field(default=64, ge=1, le=1024)
    """The most requests in flight at one endpoint."""
    timeout: float = Field(default=300, gt=0)
    """Seconds of silence after which a request counts as lost."""
    retries: int = Field(default=5, ge=0, le=100)
    backoff: float = Field(default=0.5, ge=0)
    """Seconds before the first retry. The pause doubles four times."""

    @classmethod
    def from_environment(cls) -> "RequestLimits":
        try:
            return cls.model_validate(dict(os.environ), by_name=False)
        except ValidationError as error:
            raise BadInput(explain(error)) from None

    def pause(self, failures: int) -> float:
        return self.backoff * (1 << min(failures, 4))

    @property
    def rest(self) -> float:
        """Seconds for which a failing endpoint is left out before one request tries it again."""
        return 10 * self.backoff
