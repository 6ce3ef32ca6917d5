"""Where the marks of a chart go, in percent of its width and height, so that it fits any screen."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, groupby
from math import ceil, floor
from typing import Self


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: Sequence[int]

    @classmethod
    def around(cls, values: Iterable[float], most_steps: int = 5) -> Self:
        """The tightest axis that holds the values and ends on round whole numbers."""
        numbers = list(values) or [0]
        low, high = min(numbers), max(numbers)
        steps = (digit * 10**power for power in count() for digit in (1, 2, 5))
        step = next(step for step in steps if ceil(high / step) - floor(low / step) <= most_steps)
        first, last = floor(low / step) * step, ceil(high / step) * step
        if first == last:
            first, last = (first - step, last) if first > 0 else (first, last + step)
        return cls(first, last, range(first, last + 1, step))

    @classmethod
    def of_rounds(cls, last: int) -> Self:
        """Each round is a band around its number."""
        return cls(-0.5, last + 0.5, [tick for tick in cls.around([0, last], 8).ticks if tick <= last])

    def across(self, value: float) -> str:
        return f"{100 * self._share(value):.2f}%"

    def down(self, value: float) -> str:
        return f"{100 * (1 - self._share(value)):.2f}%"

    def _share(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)


def staircase(values: Sequence[float | None]) -> Iterator[tuple[float, float, float, float]]:
    """The strokes, as `x1, y1, x2, y2`, of a line that holds each round's value across its band."""
    start, before = -0.5, None
    for value, rounds in groupby(values):
        end = start + len(list(rounds))
        if value is not None:
            if before is not None:
                yield start, before, start, value
            yield start, value, end, value
        start, before = end, value
