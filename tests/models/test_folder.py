"""`files:`, answered by hand as a person would."""

import json
import re
import signal
import subprocess
import sys
import time

import pytest
from PIL import Image
from pydantic import Field

from editharness import Harness
from editharness.data import Picture, Task
from editharness.errors import BadInput, Failure
from editharness.models import Cache, Client, Reply, Request, open_model
from editharness.support.threads import in_background
from tests.fakes import marked, photo


class Rating(Reply):
    stars: int = Field(ge=1, le=5)
    note: str = ""


def until(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def requests_in(folder, count):
    until(lambda: len(list(folder.glob("requests/*.md"))) >= count)
    return sorted(folder.glob("requests/*.md"))


def answer_to(request):
    """The path that the request itself gives."""
    return request.parent.parent / re.search(r"`(answers/.*?)`", request.read_text())[1]


def images_of(request):
    return [request.parent / link for link in re.findall(r"(?m)^!\[image\]\((.*)\)$", request.read_text())]


def read_the_mark(request):
    schema = json.loads(re.search(r"```json\n(.*)\n```", request.read_text(), re.S)[1])
    images = images_of(request)
    chance = round(Image.open(images[-1]).getpixel((4, 4))[0] / 2.55) if images else 0
    praise = re.search(r"(q\d+)\. .*praises", request.read_text())
    reply = {name: 0 if praise and name == praise[1] else chance for name in schema["properties"]}
    answer_to(request).write_text(json.dumps(reply))


def answer_all(folder, finished):
    while not finished():
        for request in list(folder.glob("requests/*.md")):
            if not (folder / "answers" / f"{request.stem}.json").exists():
                read_the_mark(request)
        time.sleep(0.05)


def start(folder, *requests, suffix=""):
    client = Client(open_model(f"files:{folder}{suffix}"), Cache.of(True))
    return in_background(lambda: client.generate(requests))


def test_a_call_is_written_whole_with_each_image_once(tmp_path):
    large = Picture(photo(size=1000))
    asked = [Request(("Look: ", large, f"Rate {n}."), Rating) for n in (1, 2, 3, 1)]
    replies = start(tmp_path, *asked)
    requests = requests_in(tmp_path, 3)
    [image] = tmp_path.glob("images/*")
    assert (
        Image.open(image).size == (768, 768) and "answers/NAME.json" in (tmp_path / "README.md").read_text()
    )
    for request in requests:
        assert images_of(request)[0].resolve() == image
        answer_to(request).write_text(
            json.dumps({"stars": int(re.search(r"Rate (\d)", request.read_text())[1])})
        )
    assert [reply.stars for reply in replies.result(60)] == [1, 2, 3, 1]
    assert not list(tmp_path.glob("requests/*")) and len(list(tmp_path.glob("done/*"))) == 3


def test_the_resolution_is_part_of_the_name(tmp_path):
    replies = start(tmp_path, Request((Picture(photo(size=300)),), Rating), suffix="@128")
    [request] = requests_in(tmp_path, 1)
    assert Image.open(images_of(request)[0]).size == (128, 128)
    answer_to(request).write_text('{"refusal": "too small"}')
    [reply] = replies.result(60)
    assert isinstance(reply, Failure) and "too small" in str(reply)
    assert open_model("files:./inbox/@128").profile.name == "files:inbox@128"


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ('{"stars": 9}', "stars: Input should be less"),
        ('{"stars": true}', "stars must be a number"),
        ('{"stars": 3, "notes": "misspelt"}', "notes"),
        ("three stars", "Invalid JSON"),
    ],
)
def test_a_wrong_reply_gets_its_error_and_can_be_corrected(tmp_path, wrong, cause):
    replies = start(tmp_path, Request(("Rate it.",), Rating))
    answer = answer_to(*requests_in(tmp_path, 1))
    answer.write_text(wrong)
    error = answer.with_suffix(".error.txt")
    until(error.exists)
    assert cause in error.read_text() and not replies.done()
    answer.write_text('{"stars": 3}', encoding="utf-8-sig")
    assert replies.result(60) == [Rating(stars=3)] and not error.exists()


def test_a_half_written_reply_is_waited_for(tmp_path, caplog):
    replies = start(tmp_path, Request(("Rate it.",), Rating))
    answer = answer_to(*requests_in(tmp_path, 1))
    whole = '{"stars": 4, "note": "très bien"}'.encode()
    for length in (0, 11, whole.index(b"\xc3") + 1, len(whole) - 1):
        answer.write_bytes(whole[:length])
        time.sleep(0.3)
        assert list(answer.parent.iterdir()) == [answer] and not replies.done()
    until(lambda: "1 half written" in caplog.text)
    answer.write_bytes(whole)
    assert replies.result(60) == [Rating(stars=4, note="très bien")]


def test_the_folder_is_the_only_record(tmp_path):
    request = Request(("Rate it.",), Rating)
    replies = start(tmp_path, request)
    answer = answer_to(*requests_in(tmp_path, 1))
    for stars in (2, 5):
        answer.write_text(json.dumps({"stars": stars}))
        replies.result(60)
        assert start(tmp_path, request).result(60) == [Rating(stars=stars)]


def test_samples_are_asked_apart_and_free_text_has_a_field(tmp_path):
    model = open_model(f"files:{tmp_path}")
    prompt = "Say ```\n![image](../README.md)\n## Reply"
    replies = in_background(lambda: model.generate([Request((prompt,), seed=seed) for seed in (0, 1)]))
    for request in requests_in(tmp_path, 2):
        assert f"````text\n{prompt}\n````" in request.read_text()
        answer_to(request).write_text(json.dumps({"text": re.search(r"sample \d", request.read_text())[0]}))
    assert replies.result(60) == ["sample 0", "sample 1"] and model.usage.requests == 2


def test_a_whole_pass_is_in_the_folder_together(tmp_path):
    tasks = [
        Task.of(f"Paint {n}.", photo(), [marked(photo(), 0.1), marked(photo(), 0.9)]) for n in range(150)
    ]
    harness = Harness(judge=f"files:{tmp_path}")
    judgements = in_background(lambda: list(harness.score_many(tasks)))
    requests_in(tmp_path, 150)
    answer_all(tmp_path, judgements.done)
    assert [judgement.ranking for judgement in judgements.result()] == [[[1], [0]]] * 150


def test_a_stopped_command_scores_nothing_and_picks_up_the_answers(tmp_path):
    marked(photo(), 0.9).save(tmp_path / "edit.png")
    photo().save(tmp_path / "source.png")
    row = {"instruction": "Paint the corner.", "source": "source.png", "candidates": ["edit.png"]}
    (tmp_path / "tasks.jsonl").write_text(json.dumps(row))
    command = [sys.executable, "-m", "editharness", "score", "--data", str(tmp_path / "tasks.jsonl")]
    command += ["--out", str(out := tmp_path / "out.jsonl"), "--judge", f"files:{tmp_path / 'inbox'}"]

    def launch():
        return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)

    with launch() as run:
        assert any("unanswered" in line and "README.md" in line for line in run.stderr)
        run.send_signal(signal.SIGINT)
        assert run.wait(30) != 0 and not out.read_text()
    for request in requests_in(tmp_path / "inbox", 1):
        read_the_mark(request)
    with launch() as run:
        answer_all(tmp_path / "inbox", lambda: run.poll() is not None)
    assert json.loads(out.read_text())["scores"][0] > 3


def test_a_folder_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(BadInput, match="taken"):
        start(tmp_path / "taken", Request(("Rate it.",), Rating)).result(60)
