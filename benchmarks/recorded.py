"""Our metrics on other systems' recorded answers, to hold beside the figures that their authors published.

    python -m benchmarks.recorded FOLDER

FOLDER holds genai-bench.csv (votes of GenAI-Arena's users, from TIGER-AI-Lab/GenAI-Bench) and
imagenhub.csv (ImagenHub's ratings, from TIGER-AI-Lab/VIEScore). Neither has images, and neither ships here.
"""

import csv
import math
import sys
from pathlib import Path
from statistics import fmean

from editharness.data import Demo
from editharness.data.ballot import vote_of
from editharness.evaluation import Estimate
from editharness.evaluation.benchmarks import vote_accuracy
from editharness.evaluation.editors import per_editor_correlation
from editharness.judging.judgement import Judgement, rank

PUBLISHED = {
    "GenAI-Bench, gpt4o, four-way": "53.54",
    "GenAI-Bench, gpt4o, three-way": "53.97",
    "GenAI-Bench, gemini15pro, four-way": "55.93",
    "GenAI-Bench, gemini15pro, three-way": "56.80",
    "ImagenHub, gpt4o": "38.2",
}


def rows_of(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def genai_bench(folder: Path, model: str) -> dict[str, Estimate | None]:
    rows = rows_of(folder / "genai-bench.csv")
    people, predicted = ([vote_of(row[column]) for row in rows] for column in ("vote_type", model))
    return vote_accuracy(people, predicted, range(len(rows)))


def imagenhub(folder: Path, model: str) -> Estimate | None:
    demos, judgements = [], []
    for row in rows_of(folder / "imagenhub.csv"):
        rating = fmean(math.sqrt(float(row[f"rater{n}_sc"]) * float(row[f"rater{n}_pq"])) for n in (1, 2, 3))
        fields = {"scores": [rating], "editors": (row["editor"],)}
        demos.append(Demo.of("unknown", row["item"].encode(), [row["editor"].encode()], **fields))
        parts = [row[f"{model}_{part}"] for part in ("sc1", "sc2", "pq1", "pq2")]
        score = math.sqrt(min(map(float, parts[:2])) * min(map(float, parts[2:]))) if all(parts) else None
        judgements.append(Judgement(id=row["item"], scores=[score], ranking=rank([score])))
    return per_editor_correlation(demos, judgements)


def main(folder: Path) -> None:
    ours = {"ImagenHub, gpt4o": imagenhub(folder, "gpt4o")}
    for model in ("gpt4o", "gemini15pro"):
        ours |= {f"GenAI-Bench, {model}, {rule}": each for rule, each in genai_bench(folder, model).items()}
    differing = []
    for name, published in PUBLISHED.items():
        rounded = f"{100 * ours[name].value:.{len(published.partition('.')[2])}f}"
        print(f"{name}: {rounded}, published as {published}")
        differing += [name] * (rounded != published)
    if differing:
        raise SystemExit(f"These differ from the published figures: {'; '.join(differing)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
