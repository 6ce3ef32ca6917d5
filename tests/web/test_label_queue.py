import json
import shutil
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from editharness.data import Task, read_demos
from editharness.errors import BadInput, BudgetSpent, Failure
from editharness.events import Note, ignore
from editharness.evolution.checks import check_unseen
from editharness.judging import Harness
from editharness.support.files import write_file
from editharness.web.labelling.label_queue import LabelQueue
from editharness.web.labelling.priority import certainty
from editharness.web.labelling.screens import make_screens
from editharness.web.labelling.storage import lock_output
from tests.cli.scoring import read_lines, write_lines
from tests.evolution.scripted import QUICK, quick_run, scripted, taste_demos
from tests.fakes import FakeModel, marked, photo, quality_of
from tests.web.pages import label_by_quality, open_queue, shown_qualities, write_data

PAIR = [0.1, 0.9]


def label_all(queue):
    while queue.upcoming():
        label_by_quality(queue)


def notes(events):
    return "\n".join(event.text for event in events if isinstance(event, Note))


def test_shuffled_screens_are_saved_in_the_order_of_the_data(tmp_path):
    queue = open_queue(write_data(tmp_path, [[0.5, 0.9, 0.1]] * 24))
    places = Counter()
    while queue.upcoming():
        places[shown_qualities(queue).index(max(shown_qualities(queue)))] += 1
        label_by_quality(queue)
    demos = read_demos(tmp_path / "demos.jsonl")
    assert len(demos) == 24 and [demo.id for demo in demos] != [f"t{n}" for n in range(24)]
    assert {(demo.scores, demo.editors) for demo in demos} == {((2, 3, 1), ("secret0", "secret1", "secret2"))}
    assert len(places) == 3


@given(st.integers(1, 30))
def test_every_candidate_is_on_one_screen_of_at_most_four(count):
    candidates = [b"image %d" % number for number in range(count)]
    screens = make_screens([Task.of("Edit.", b"source", candidates, id="t")], 0, ignore)
    assert sorted(c.encoded() for screen in screens for c in screen.task.candidates) == sorted(candidates)
    assert all(min(2, count) <= len(screen.order) <= 4 for screen in screens)
    assert len({screen.task.id for screen in screens}) == len(screens)


def test_labelling_resumes_after_the_data_is_reordered_and_moved(tmp_path):
    (first := tmp_path / "first").mkdir()
    queue = open_queue(write_data(first, [PAIR] * 4))
    done = {label_by_quality(queue).id, queue.upcoming()[0].task.id}
    queue.skip()
    data = first.rename(tmp_path / "moved") / "data.jsonl"
    write_lines(data, [row | {"candidates": row["candidates"][::-1]} for row in reversed(read_lines(data))])

    queue = open_queue(data)
    assert (queue.labelled, queue.skipped, queue.total) == (1, 1, 4)
    assert {screen.task.id for screen in queue.upcoming()} == {"t0", "t1", "t2", "t3"} - done
    label_all(queue)
    queue.revisit()
    label_all(queue)
    assert len(read_demos(data.with_name("demos.jsonl"))) == 4


def test_labels_and_skips_of_format_1_open_whole_and_grow(tmp_path):
    folder = shutil.copytree(Path(__file__).parent.parent / "fixtures/format-1/labels", tmp_path / "labels")
    before = (folder / "demos.jsonl").read_text()
    queue = open_queue(folder / "data.jsonl")
    assert (queue.labelled, queue.skipped, [screen.task.id for screen in queue.upcoming()]) == (3, 1, ["t4"])
    queue.label([1, 1])
    assert (folder / "demos.jsonl").read_text().startswith(before)
    assert [(demo.id, demo.scores, demo.reason) for demo in read_demos(folder / "demos.jsonl")] == [
        ("t2", (1, 2), "Bluer."),
        ("t3", (1, 2), ""),
        ("t4", (1, 1), ""),
    ]
    assert [row.get("editharness", {}).get("format") for row in read_lines(queue.demos.path)] == [
        None,
        None,
        2,
    ]


def test_a_label_of_a_later_format_is_refused(tmp_path):
    label_all(queue := open_queue(write_data(tmp_path, [PAIR])))
    queue.demos.path.write_text(queue.demos.path.read_text().replace('"format":2', '"format":3'))
    with pytest.raises(BadInput, match=r"row 1: editharness\.format"):
        read_demos(queue.demos.path)


@pytest.mark.parametrize("qualities", [PAIR, [0.5]])
def test_reading_demos_notices_images_that_swapped_names(tmp_path, qualities):
    label_all(queue := open_queue(write_data(tmp_path, [qualities])))
    source, candidate = tmp_path / "0.png", tmp_path / "0-secret0.png"
    source.rename(tmp_path / "aside")
    candidate.rename(source)
    (tmp_path / "aside").rename(candidate)
    with pytest.raises(BadInput, match=r"row 1: the image .*0\.png was replaced"):
        read_demos(queue.demos.path)


def test_an_outdated_label_counts_again_when_its_image_is_put_back(tmp_path):
    label_all(open_queue(data := write_data(tmp_path, [PAIR])))
    original = (image := tmp_path / "0-secret0.png").read_bytes()
    photo(9, 48).save(image)
    assert open_queue(data).labelled == 0
    image.write_bytes(original)
    assert open_queue(data).labelled == 1


def test_undo_removes_only_its_own_line(tmp_path):
    data, out = write_data(tmp_path, [PAIR] * 3), tmp_path / "demos.jsonl"
    by_hand = json.dumps(read_lines(data)[0] | {"scores": [9, 7], "note": "mine"}, indent=None)
    out.write_text(by_hand)
    queue = open_queue(data)
    screen = queue.upcoming()[0]
    queue.label([1, 2], " too pale ")
    assert read_demos(out)[1].reason == "too pale"
    queue.skip()
    queue.undo()
    queue.undo()
    assert queue.reasons[screen.key] == "too pale"
    assert (out.read_text(), queue.upcoming()[0], queue.skipped) == (by_hand + "\n", screen, 0)
    with pytest.raises(BadInput, match="nothing to undo"):
        queue.undo()


def test_an_earlier_verdict_in_the_data_is_not_carried_into_the_label(tmp_path):
    data = write_data(tmp_path, [PAIR])
    old = {"winner": "A", "rationale": "theirs", "scores": [5, 1], "kind": "colour"}
    write_lines(data, [read_lines(data)[0] | old])
    label_all(open_queue(data))
    [demo] = read_demos(tmp_path / "demos.jsonl")
    assert (demo.scores, demo.reason, demo.columns["kind"]) == ((1, 2), "", "colour")
    assert demo.columns.keys() == {"kind", "editharness"}


def test_images_without_files_are_saved_beside_the_demos(tmp_path):
    task = Task.of("Edit.", photo(), [marked(photo(), 0.2), marked(photo(), 0.8)])
    task = Task.of("Edit.", task.sources[0].encoded(), [c.encoded() for c in task.candidates])
    screens = make_screens([task], 0, ignore)
    label_all(LabelQueue(screens, tmp_path / "demos.jsonl"))
    [demo] = read_demos(tmp_path / "demos.jsonl")
    assert quality_of(demo.candidates) == 0.8 and demo.scores == (1, 2)
    assert not LabelQueue(screens, tmp_path / "demos.jsonl").upcoming()


def test_missing_and_broken_images_are_named_and_never_labelled(tmp_path):
    data, events = write_data(tmp_path, [PAIR, [0.1, 0.5, 0.9], PAIR]), []
    (tmp_path / "0-secret0.png").unlink()
    (tmp_path / "1-secret1.png").unlink()
    (tmp_path / "2-secret0.png").write_text("no image")
    label_all(queue := open_queue(data, listener=events.append))
    [demo] = read_demos(tmp_path / "demos.jsonl")
    assert (demo.id, demo.editors, queue.total) == ("t1", ("secret0", "secret2"), 1)
    assert all(name in notes(events) for name in ("0-secret0.png", "1-secret1.png", "2-secret0.png"))


def test_a_choice_that_cannot_be_written_stays_on_show(tmp_path):
    queue = open_queue(write_data(tmp_path, [PAIR]))
    (tmp_path / "demos.jsonl").mkdir()
    with pytest.raises(OSError):
        queue.label([1, 2])
    assert queue.labelled == 0 and queue.upcoming() and not queue.can_undo


def test_two_processes_cannot_label_into_one_file(tmp_path):
    out = tmp_path / "demos.jsonl"
    with lock_output(out), pytest.raises(BadInput, match="another"), lock_output(out):
        pass


def test_the_least_sure_come_first_and_the_test_set_is_never_scored(tmp_path):
    gaps = [0.9, 0.05, 0.6, 0.2, 0.75, 0.4, 0.1, 0.5, 0.3, 0.8]
    queue = open_queue(write_data(tmp_path, [[0.05, 0.05 + gap] for gap in gaps]), test_share=0.2)
    queue.certainties.score(Harness(judge=FakeModel()), queue.to_score(), ignore)
    label_all(queue)
    taken = [gaps[int(demo.id[1:])] for demo in read_demos(tmp_path / "demos.jsonl")]
    assert len(taken) == len(queue.certainties) == 8 and taken == sorted(taken)
    assert len(read_demos(tmp_path / "demos.test.jsonl")) == 2


@pytest.mark.parametrize("error", [Failure("no answer"), BudgetSpent("no money")])
def test_labelling_goes_on_when_scoring_fails(tmp_path, error):
    def fail(question):
        if isinstance(error, BudgetSpent):
            raise error
        return error

    queue, events = open_queue(write_data(tmp_path, [PAIR] * 3)), []
    queue.certainties.score(Harness(judge=FakeModel(fail)), queue.to_score(), events.append)
    label_all(queue)
    assert (len(queue.certainties), queue.labelled) == (0, 3)
    assert notes(events).count(str(error)) == 1


def test_two_candidates_on_the_floor_are_no_doubt():
    assert certainty([1, 1, 4]) == 3 and certainty([2, 2, 4]) == 0 and certainty([3.5]) == 0.5


def test_the_test_set_has_its_share_whenever_one_stops(tmp_path):
    data = write_data(tmp_path, [PAIR] * 20)
    for sitting in (1, 2, 3):
        queue = open_queue(data, test_share=0.2)
        for _ in range(5):
            label_by_quality(queue)
        assert (len(queue.demos.demos), len(queue.test.demos)) == (4 * sitting, sitting)


def test_evolve_accepts_the_test_set_though_sources_repeat_as_other_files(tmp_path):
    data = write_data(tmp_path, [PAIR] * 8)
    rows = read_lines(data)
    for row in rows:
        Image.open(tmp_path / row["source"]).save(tmp_path / f"{row['id']}.bmp")
    again = [row | {"id": f"again-{row['id']}", "instruction": "Once more."} for row in rows]
    copies = [row | {"id": f"copy-{row['id']}", "source": f"{row['id']}.bmp"} for row in rows]
    write_lines(data, rows + again + copies)
    for share, seed in ((0.5, 0), (0, 0), (0.3, 1)):
        queue = open_queue(data, test_share=share, seed=seed)
        for _ in range(8):
            label_by_quality(queue)
    demos, test = (read_demos(tmp_path / name) for name in ("demos.jsonl", "demos.test.jsonl"))
    check_unseen(test, demos)
    assert len(demos) + len(test) == 24


def test_from_a_folder_of_edits_to_a_reason_that_the_orchestrator_reads(tmp_path):
    edits = tmp_path / "edits"
    for number, demo in enumerate(taste_demos(range(8), each=1)):
        for folder, picture in zip(("sources", "old", "new"), demo.sources + demo.candidates, strict=True):
            write_file(edits / folder / f"{number}.png", picture.encoded())
    (edits / "instructions.txt").write_text("".join(f"{number}: Mark it.\n" for number in range(8)))
    queue = open_queue(edits)
    while queue.upcoming():
        queue.label([1 + (quality > 0.5) for quality in shown_qualities(queue)], "Warmer is better.")

    orchestrator = FakeModel(reply=scripted(), name="fake:orchestrator", sees=False)
    demos, settings = read_demos(tmp_path / "demos.jsonl"), QUICK.model_copy(update={"rounds": 1})
    quick_run(tmp_path / "run", demos, orchestrator=orchestrator, settings=settings)
    assert "Warmer is better." in str(orchestrator.requests)
