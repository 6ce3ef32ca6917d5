import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
RECORDED = ROOT.parent / "shared/data/recorded"
script = runpy.run_path(str(ROOT / "benchmarks/recorded.py"))
pytestmark = pytest.mark.skipif(
    not RECORDED.is_dir(), reason="the recorded answers do not ship with the project"
)


@pytest.mark.parametrize(("model", "four", "three"), [("gpt4o", 53.54, 53.97), ("gemini15pro", 55.93, 56.80)])
def test_genai_bench_as_published(model, four, three):
    figures = script["genai_bench"](RECORDED, model)
    assert [round(figures[rule].value * 100, 2) for rule in ("four-way", "three-way")] == [four, three]


def test_imagenhub_as_published():
    assert round(script["imagenhub"](RECORDED, "gpt4o").value * 100, 1) == 38.2
