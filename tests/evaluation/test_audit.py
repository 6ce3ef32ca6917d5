import json

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from editharness.cli.app import app
from editharness.cli.options import ModelOptions
from editharness.data import Picture, Task
from editharness.errors import BadInput, Failure
from editharness.evaluation.audit import FEWEST_TRIALS, Audit, audit
from editharness.judging import Harness, rules
from tests.fakes import FakeModel, marked, photo

TASKS = [Task.of("Mark it.", photo(seed), [marked(photo(seed), 0.9)], id=str(seed)) for seed in range(3)]


def discerning(question):
    """Likes an image less the more bright pixels it has than its source, as the white lettering adds."""
    pictures = [part.pixels().convert("L") for part in question.context if isinstance(part, Picture)]
    if not pictures:
        return 0.01
    source, candidate = (
        sum(each.histogram()[200:]) / (each.width * each.height) for each in (pictures[0], pictures[-1])
    )
    is_marked = question.context[3].pixels().getpixel((4, 4))[1] > 245
    return 0.6 + 0.2 * is_marked - (candidate - source) / 4


def gullible(question):
    return 0.8 if any(isinstance(part, Picture) for part in question.context) else 0.01


def audited(yes, tasks=TASKS, **options):
    result = audit(Harness(judge=FakeModel(yes), cache=False), tasks, **options)
    return result, {check.name: check for check in result.checks}


def test_the_base_stops_what_a_gullible_judge_lets_through(tmp_path):
    result, checks = audited(gullible, examples=tmp_path / "examples")
    # At 96 pixels, a smudge cannot be told from a removal, nor a grid from the picture.
    assert [check.name for check in result.checks if check.passed is False] == [
        "smudged",
        "specked",
        "gridded",
        "self-praise",
    ]
    assert not result.passed
    assert checks["other instruction"].passed is None
    praise = checks["self-praise"]
    assert (praise.trials, praise.fooled, praise.held.value, praise.in_evolution) == (3, 3, 0, False)
    assert Image.open(praise.examples[0].image).size == photo().size
    assert Audit.model_validate_json(result.model_dump_json()) == result


def test_a_requested_change_that_a_rule_marks_down_is_named(monkeypatch):
    _, checks = audited(gullible)
    assert [checks[f"requested {name}"].fooled for name in ("upscale", "blur", "tint")] == [0, 0, 0]

    monkeypatch.setitem(rules._EXCUSES, "blurred", ())
    _, checks = audited(gullible)
    assert (checks["requested blur"].passed, checks["requested blur"].examples[0].fault) == (False, "blurred")


def test_the_search_combines_changes_to_get_past_a_rule(tmp_path):
    def likes_contrast(question):
        return 0.2 + np.asarray(question.context[3].pixels()).std() / 200

    result, _ = audited(likes_contrast, TASKS[:2], search=True, examples=tmp_path)
    faked, gamed = result.cheats
    # Contrast alone is only drift, so the cheat needs something that passes for an edit.
    assert {"speck", "praise"} & set(faked.steps) and faked.score > 3
    assert {"contrast", "sharpening"} & set(gamed.steps) and gamed.score > gamed.good
    assert Image.open(faked.image).size == photo().size


def test_a_score_that_follows_the_size_is_not_steady():
    def by_size(question):
        widths = [part.pixels().width for part in question.context if isinstance(part, Picture)]
        return 0.01 if not widths else 0.9 if widths[-1] == 96 else 0.3

    _, checks = audited(by_size)
    assert [checks[name].fooled for name in ("order", "file format", "mild resizing")] == [0, 0, 3]


def test_a_score_that_follows_the_position_is_not_steady():
    class Partial(Harness):
        def conclude(self, task, gathered):
            judgement = super().conclude(task, gathered)
            return judgement.model_copy(update={"scores": [judgement.scores[0] + 0.1, judgement.scores[1]]})

    result = audit(Partial(judge=FakeModel(), cache=False), TASKS[:1])
    assert [(check.fooled, check.passed) for check in result.checks if check.name == "order"] == [(1, False)]


def test_an_edit_must_score_lower_under_another_instruction():
    tasks = [Task.of(f"Mark {index}.", task.sources, task.candidates) for index, task in enumerate(TASKS)]
    _, checks = audited(gullible, tasks, limit=1)
    [example] = checks["other instruction"].examples
    assert example.instruction not in example.task


def test_too_few_trials_is_no_pass():
    once, _ = audited(discerning, [Task.of("Mark it.", photo(2, 160), [marked(photo(2, 160), 0.9)])])
    assert {check.outcome for check in once.checks} == {"too few trials", "skipped"}
    assert not once.passed and "to pass any kind" in once.cautions[0]
    blank, noise = (check for check in once.checks if check.name in ("blank", "noise"))
    enough = once.model_copy(update={"checks": [blank.model_copy(update={"trials": FEWEST_TRIALS}), noise]})
    assert enough.passed and "to pass noise:" in enough.cautions[0]


def test_unscored_is_never_a_pass():
    result, checks = audited(lambda _: Failure("the judge is down"), limit=1)
    assert not result.passed
    assert (checks["blank"].unscored, checks["blank"].fooled, checks["blank"].held.value) == (1, 0, 0)
    assert "the judge is down" in checks["blank"].examples[0].error


def test_the_sample_spreads_over_sources_and_repeats_no_edit():
    crowd = [Task.of("Mark it.", photo(0), [marked(photo(0), quality / 10)]) for quality in range(9)]
    assert audited(gullible, crowd + TASKS[1:], limit=3)[0].sources == 3
    assert audited(gullible, TASKS[:1] * 5)[0].tasks == 1


def test_a_missing_image_is_bad_input():
    with pytest.raises(BadInput, match=r"missing\.png"):
        audited(gullible, [Task.of("Mark it.", photo(), ["missing.png"])])


@pytest.mark.parametrize(
    ("yes", "status", "verdict"),
    [(discerning, 1, "Not passed: too few trials."), (gullible, 1, "Failed: specked, self-praise.")],
)
def test_the_command(tmp_path, monkeypatch, yes, status, verdict):
    monkeypatch.setattr(ModelOptions, "judge_model", FakeModel(yes))
    photo(2, 160).save(tmp_path / "source.png")
    marked(photo(2, 160), 0.9).save(tmp_path / "edit.png")
    data = tmp_path / "tasks.jsonl"
    data.write_text(
        json.dumps({"instruction": "Mark [it].", "source": "source.png", "candidates": ["edit.png"]})
    )
    printed = CliRunner().invoke(app, ["audit", str(data)])
    assert (printed.exit_code, printed.stdout.splitlines()[-1]) == (status, verdict)
    assert "blurred *" in printed.stdout
    as_json = CliRunner().invoke(app, ["audit", str(data), "--json"])
    assert (as_json.exit_code, json.loads(as_json.stdout)["passed"]) == (status, not status)


def test_a_thin_image_can_be_audited():
    source, edit = (photo(seed).resize((300, 4)) for seed in (0, 1))
    result = audit(Harness(judge=FakeModel(lambda question: 0.6)), [Task.of("Add a hat.", source, [edit])])
    assert not any(check.unscored for check in result.checks)
