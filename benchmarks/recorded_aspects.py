"""How well the aspects follow people's ratings of them, on a large model's recorded answers.

python -m benchmarks.recorded_aspects RATED_EDITS RECORDED.csv

The files are those of `large_judge`. Only the base's recorded questions count: no image is measured.
"""

import sys
from pathlib import Path

from benchmarks.large_judge import Replay, read
from editharness import Library
from editharness.evaluation.aspects import evaluate_aspects
from editharness.judging.harness import open_models
from editharness.judging.judgement import Aspects

if __name__ == "__main__":
    demos, test, answers = read(*map(Path, sys.argv[1:]))
    replay = Replay(demos, answers, open_models("files:unused", "files:unused", False, 64))
    judged = replay.judge(Library(), test, "")
    # The same figures with the overall score in the place of each aspect.
    overall = [
        each.model_copy(update={"aspects": [Aspects(**dict.fromkeys(Aspects.model_fields, each.scores[0]))]})
        for each in judged
    ]
    by_score = evaluate_aspects(test, overall)
    for aspect, evaluation in evaluate_aspects(test, judged).items():
        print(f"{aspect:12}{evaluation.headline}; the overall score: {by_score[aspect].headline}")
