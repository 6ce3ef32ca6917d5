import io
import re
import signal
import subprocess
import sys
import threading

import httpx2
import pytest
from PIL import Image, PngImagePlugin

from editharness.data import read_demos
from editharness.library import Library, write_library
from editharness.support.sockets import listen
from editharness.web.labelling.app import LOOPBACK
from tests.cli.scoring import run
from tests.loopback import Loopback, read_the_mark
from tests.web.pages import open_queue, serving, write_data


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("labelling")


@pytest.fixture(scope="module")
def client(folder):
    data = write_data(folder, [[0.1, 0.9]])
    signature = PngImagePlugin.PngInfo()
    signature.add_text("Software", "secret0")
    Image.open(folder / "0-secret0.png").copy().save(folder / "0-secret0.png", pnginfo=signature)
    with serving(open_queue(data)) as url, httpx2.Client(base_url=url, trust_env=False) as connection:
        yield connection


def choice(client, **fields):
    screen = client.get("/state").json()["screens"][0]["key"]
    return {"action": "label", "screen": screen, "scores": [1, 2]} | fields


def test_nothing_that_is_sent_names_an_editor(client):
    state = client.get("/state")
    images = [client.get(f"/images/{c['image']}") for c in state.json()["screens"][0]["candidates"]]
    assert [Image.open(io.BytesIO(image.content)).size for image in images] == [(48, 48)] * 2
    assert not any(b"secret" in answer.content for answer in (client.get("/"), state, *images))


@pytest.mark.parametrize("path", ["/images/0.png", "/images/..%2Fdata.jsonl", "/data.jsonl", "/docs"])
def test_no_file_is_served_by_name(client, path):
    assert client.get(path).status_code == 404


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://example.org"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Host": "example.org"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"},
    ],
)
def test_other_origins_are_refused(client, folder, headers):
    assert client.get("/state", headers=headers).status_code == 403
    assert client.post("/choices", json=choice(client), headers=headers).status_code == 403
    assert not (folder / "demos.jsonl").exists()


def test_a_link_and_a_tunnel_reach_the_page(client):
    headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document", "Host": "localhost:9"}
    assert client.get("/", headers=headers).status_code == 200


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"scores": [1]}, 400),
        ({"scores": [0, 9]}, 400),
        ({"scores": [1.5, 2]}, 422),
        ({"reason": "x" * 501}, 422),
        ({"reason": "x" * 20_000}, 413),
        ({"screen": "another"}, 409),
        ({"action": "undo"}, 400),
    ],
)
def test_a_wrong_choice_is_no_label(client, folder, fields, status):
    assert client.post("/choices", json=choice(client, **fields)).status_code == status
    assert not (folder / "demos.jsonl").exists()


def test_wrong_options_are_named(tmp_path):
    data = write_data(tmp_path, [[0.1, 0.9]])
    before = data.read_bytes()
    (tmp_path / "broken.jsonl").write_text("{")
    with listen(LOOPBACK, 0) as taken:
        for options, cause in [
            (["--out", data], "is the input"),
            (["--out", tmp_path / "demos.csv"], "ends in .jsonl"),
            (["--out", tmp_path / "broken.jsonl"], "broken.jsonl, row 1"),
            (["--out", tmp_path / "demos.jsonl", "--port", taken.getsockname()[1]], "another --port"),
        ]:
            status, _, errors = run("label", data, "--no-browser", *options)
            assert status == 2 and cause in errors
    assert data.read_bytes() == before


@pytest.mark.parametrize("judge_answers", [True, False])
def test_the_command_labels_with_a_library_and_never_waits_for_its_judge(tmp_path, judge_answers):
    write_data(tmp_path, [[0.1, 0.9]] * 5)
    write_library(Library(), tmp_path / "library")
    over = threading.Event()

    def yes(seen):
        if "Paint the corner." in seen.text and not judge_answers:
            over.wait()
        return read_the_mark(seen)

    with Loopback(yes=yes) as judge:
        command = f"label data.jsonl --out demos.jsonl --no-browser --library library --judge-url {judge.url}"
        process = subprocess.Popen(
            [sys.executable, "-m", "editharness", *command.split(), "--judge", "openai:judge"],
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        try:
            url = re.search(r"http://\S+", process.stdout.readline())[0]
            assert process.stderr.readline().startswith("Reading data.jsonl")
            assert not judge_answers or "Scored 4 of 4" in process.stderr.readline()
            with httpx2.Client(base_url=url, trust_env=False) as client:
                for _ in range(5):
                    client.post("/choices", json=choice(client)).raise_for_status()
            assert len(read_demos(tmp_path / "demos.jsonl")) == 4
            process.send_signal(signal.SIGINT)
            output, errors = process.communicate()
        finally:
            process.kill()
            over.set()
    assert "editharness evolve demos.jsonl --test demos.test.jsonl" in output
    assert (process.returncode, errors) == (0, "")
