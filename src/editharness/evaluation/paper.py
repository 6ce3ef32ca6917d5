"""The table of *RewardHarness: Learning Human Preferences for Image Editing with Only 100 Demonstrations*."""

import math
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean

from editharness.errors import BadInput
from editharness.evaluation.benchmarks import Figure
from editharness.evaluation.intervals import Estimate

BENCHMARKS = ("editreward-bench", "genai-bench")
COLUMNS = ("K=2", "K=3", "K=4", "GenAI-Bench", "mean")
ASSUMPTION = (
    "The paper states no tie rule. We assume three-way on GenAI-Bench. EditReward's rows rank by raw score, "
    "with the tie threshold that does best on the test set itself, which flatters any judge that gives "
    "scores. Rows of a model that names the winner have no threshold."
)
# Accuracy in percent, as printed in the paper (COLM 2026).
PUBLISHED_ROWS = {
    "GPT-4o": (45.7, 27.3, 7.3, 53.5, 33.5),
    "GPT-5": (57.5, 38.5, 12.8, 59.6, 42.1),
    "Gemini 2.0 Flash": (52.4, 33.3, 13.5, 53.3, 38.1),
    "Gemini 2.5 Flash": (58.6, 39.9, 12.2, 57.0, 41.9),
    "Claude Haiku 4.5": (57.9, 30.7, 7.4, 47.1, 35.8),
    "Qwen2.5-VL-7B": (52.7, 24.7, 3.4, 40.5, 30.3),
    "Qwen2.5-VL-32B": (50.5, 25.3, 4.1, 39.3, 29.8),
    "MiMo-VL-7B": (49.5, 30.4, 9.5, 57.9, 36.8),
    "EditReward (Qwen)": (57.0, 36.0, 10.8, 64.0, 42.0),
    "EditReward (MiMo)": (56.5, 42.7, 11.5, 65.7, 44.1),
    "RewardHarness, Qwen2.5-VL-7B": (57.9, 46.7, 10.8, 67.5, 45.7),
    "RewardHarness, Gemini 2.0 Flash": (66.2, 45.3, 13.5, 64.4, 47.4),
}


def paper_data(copies: str = "") -> list[str]:
    """The two benchmarks: on the hub, or in the folder `copies` under their names in any case."""
    if not copies:
        return list(BENCHMARKS)
    folder = Path(copies).expanduser()
    found = {path.name.lower().removesuffix(".parquet"): path for path in folder.glob("*")}
    if missing := [name for name in BENCHMARKS if name not in found]:
        raise BadInput(f"{folder} holds no copy named {' or '.join(missing)}")
    return [f"{name}:{found[name]}" for name in BENCHMARKS]


def paper_row(editreward: Mapping[str, Figure], genai: Mapping[str, Figure]) -> dict[str, Figure]:
    """Our figure for each of `COLUMNS`."""
    row = {**editreward, "GenAI-Bench": genai["three-way"]}
    parts = [figure.estimate for figure in row.values() if figure.estimate]
    mean = None
    if len(parts) == len(row):
        # The distances to each end add in quadrature, as they do for independent estimates.
        value = fmean(part.value for part in parts)
        below = math.hypot(*(part.value - part.low for part in parts)) / len(parts)
        above = math.hypot(*(part.high - part.value for part in parts)) / len(parts)
        mean = Estimate(value=value, low=value - below, high=value + above, n=sum(part.n for part in parts))
    unscored = sum(figure.unscored for figure in row.values())
    return row | {
        "mean": Figure(estimate=mean, rule="items, as the plain mean of the four", unscored=unscored)
    }
