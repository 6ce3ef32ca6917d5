"""What can go wrong, sorted by what the caller should do about it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class EditHarnessError(Exception):
    """An error whose message is written for the user."""


class BadInput(EditHarnessError):
    """A file, option, key or model name is wrong. Work stops; the exit status is 2."""

    @classmethod
    def listing(cls, causes: Sequence[str], shown: int = 10) -> "BadInput":
        """One error for many causes, so that a file is mended in one go."""
        more = [f"and {len(causes) - shown} more"] if len(causes) > shown else []
        return cls("\n".join([*causes[:shown], *more]))


class Failure(EditHarnessError):
    """One thing could not be judged. It is reported as unscored, is never cached, and work goes on."""


class BadImage(BadInput, Failure):
    """An image is missing or broken: scoring leaves it unscored, and evolution refuses to start."""


class Outage(Failure):
    """A model stayed out of reach. Scoring leaves the candidate unscored; evolution stops and resumes."""


class BudgetSpent(EditHarnessError):
    """The cost limit was reached. Work stops, and resumes from the cache."""


def explain(error: "ValidationError") -> str:
    """A validation error on one line, field by field."""
    causes = []
    for item in error.errors():
        field = ".".join(str(step) for step in item["loc"])
        cause = item["msg"].removeprefix("Value error, ")
        causes.append(f"{field}: {cause}" if field else cause)
    return "; ".join(causes[:5])


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around the imports of an optional feature: name the install command when they fail."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise BadInput(
            f"this needs the package {error.name}; in your editharness checkout, run: "
            f'pip install ".[{extra}]"'
        ) from error
