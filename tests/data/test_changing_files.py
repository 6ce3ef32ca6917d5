"""An image that is overwritten never lends its answers to other content."""

import pytest

from editharness import Harness, Task
from editharness.data import Picture
from editharness.errors import BadImage
from editharness.models import Cache, open_model
from tests.fakes import FakeModel, marked, photo, read_the_mark
from tests.loopback import Loopback


def test_a_picture_stands_for_the_content_that_it_was_hashed_with(tmp_path):
    photo(71).save(path := tmp_path / "a.png")
    digest = (picture := Picture(path)).digest
    photo(72).save(path)
    for read in (picture.pixels, picture.encoded):
        with pytest.raises(BadImage, match=r"a\.png changed"):
            read()
    assert picture.digest == digest and picture.current().pixels() == photo(72)


def test_a_reused_task_is_scored_as_its_files_are_now(tmp_path):
    harness, task = Harness(judge=FakeModel()), Task.of("Paint it.", photo(), [tmp_path / "a.png"])
    scores = []
    for quality in (0.1, 0.9, 0.1):
        marked(photo(), quality).save(tmp_path / "a.png")
        scores += harness.score_batch([task])[0].scores
        assert task.candidates[0].digest
    assert scores[0] == scores[2] < scores[1]


def test_a_served_judge_is_never_sent_a_newer_file_under_the_old_hash(tmp_path, monkeypatch):
    def overwrite_first(model, questions):
        marked(photo(74), 0.9).save(path)
        Picture._decoded.cache_clear()
        return ask(model, questions)

    marked(photo(74), 0.1).save(path := tmp_path / "a.png")
    with Loopback() as server:
        judge = open_model("openai:judge", urls=[server.url])
        ask = type(judge).ask
        monkeypatch.setattr(type(judge), "ask", overwrite_first)
        judgement = Harness(judge=judge).score("Paint it.", photo(74), [path])
    assert judgement.scores == [None] and "changed" in judgement.error


def test_a_file_overwritten_before_the_judge_looks_poisons_no_cache(tmp_path):
    poor, good, path = marked(photo(73), 0.1), marked(photo(73), 0.9), tmp_path / "a.png"

    def overwrite_then_look(question):
        good.save(path)
        Picture._decoded.cache_clear()
        return read_the_mark(question)

    def score(judge, cache):
        poor.save(path)
        return Harness(judge=judge, cache=cache).score("Paint it.", photo(73), [path])

    during = score(FakeModel(overwrite_then_look), cache := Cache(tmp_path / "cache"))
    assert during.scores == [None] and "changed" in during.error
    assert score(FakeModel(), cache).scores == score(FakeModel(), False).scores
