"""Our metrics on other systems' recorded answers, to hold beside the figures that their authors published.

    python benchmarks/recorded.py FOLDER

FOLDER holds genai-bench.csv (votes of GenAI-Arena's users, from TIGER-AI-Lab/GenAI-Bench) and
imagenhub.csv (ImagenHub's ratings, from TIGER-AI-Lab/VIEScore). Neither has images, and neither ships here.
"""

import csv
import math
import sys
from pathlib import Path
from statistics import fmean

from editharness.data import Demo
from editharness.data.labels import vote_of
from editharness.evaluation import Estimate
from editharness.evaluation.benchmarks import vote_accuracy
from editharness.evaluation.editors import per_editor_correlation
from editharness.judging.judgement import Judgement, rank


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


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    for model in ("gpt4o", "gemini15pro"):
        for rule, estimate in genai_bench(folder, model).items():
            print(f"GenAI-Bench, {model}, {rule}: {estimate}")
    print(f"ImagenHub, gpt4o: {imagenhub(folder, 'gpt4o')}")
