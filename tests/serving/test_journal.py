"""A scoring job resumes, and replaces nothing but what it wrote."""

import resource
import shutil
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

from editharness import Harness
from editharness.data import locate
from editharness.errors import BadInput, EditHarnessError
from editharness.serving.data_job import score_data
from tests.cli.scoring import read_lines, run, write_tasks
from tests.fakes import FakeModel, marked, photo

FORMAT_1 = Path(__file__).parents[1] / "fixtures/format-1/scoring"


def judge(tasks):
    return Harness(judge=FakeModel(), cache=False).score_many(tasks)


def job(out, score=judge, **options):
    return score_data(locate(out.parent / "data.jsonl"), out, score, {"judge": "fake"}, **options)


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".parquet"])
def test_an_output_that_was_edited_is_left_alone(tmp_path, suffix):
    write_tasks(tmp_path, 2)
    job(out := tmp_path / f"out{suffix}")
    out.chmod(0o600)
    assert job(out).resumed == 2 and out.stat().st_mode & 0o777 == 0o600
    out.write_bytes(edited := out.read_bytes() + b"my note\n")
    with pytest.raises(BadInput, match=r"has changed since.*--overwrite"):
        job(out)
    assert out.read_bytes() == edited
    out.rename(tmp_path / "mine")
    assert job(out).resumed == 2
    out.write_text("another file")
    assert job(out, overwrite=True).resumed == 0


def test_a_table_that_is_edited_during_a_run_is_left_alone(tmp_path):
    def edit_meanwhile(tasks):
        out.write_text("mine")
        return judge(tasks)

    write_tasks(tmp_path, 1)
    with pytest.raises(BadInput, match="has changed since"):
        job(out := tmp_path / "out.csv", edit_meanwhile)
    assert out.read_text() == "mine"


def test_an_image_overwritten_while_it_is_scored_leaves_no_score_behind(tmp_path):
    def then_overwrite(tasks):
        for judgement in judge(tasks):
            marked(photo(0, 48), 1.0).save(tmp_path / "0-poor.png")
            yield judgement

    write_tasks(tmp_path, 1)
    assert "changed while" in job(out := tmp_path / "out.jsonl", then_overwrite).causes[0]
    assert job(out).resumed == 0 and read_lines(out)[0]["ranking"][0] == [0]


def test_a_job_of_format_1_resumes_and_its_output_is_kept(tmp_path):
    shutil.copytree(FORMAT_1, tmp_path, dirs_exist_ok=True)
    out, before = tmp_path / "scores.jsonl", read_lines(FORMAT_1 / "scores.jsonl")
    for _ in range(2):
        assert job(out, lambda tasks: iter(list(tasks))).resumed == 2
        assert [(row["scores"], row["ranking"]) for row in read_lines(out)] == [
            (row["scores"], row["ranking"]) for row in before
        ]
    assert read_lines(tmp_path / "scores.earlier.jsonl") == before


@contextmanager
def room_for(size):
    """No file may grow past `size`, which is how a full disk looks to its writer."""
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize(("room", "note"), [(100, 0), (120_000, 0), (400_000, 150_000)])
def test_a_full_disk_is_one_message_and_the_job_resumes(tmp_path, room, note):
    data, out = write_tasks(tmp_path, 12), tmp_path / "out.jsonl"
    data.write_text(data.read_text().replace('"kind"', f'"note": "{"x" * note}", "kind"'))
    with room_for(room), pytest.raises(EditHarnessError, match=r"cannot write .*out\.jsonl.* resumes"):
        job(out)
    assert bool(job(out).resumed) == (room > 100) and len(read_lines(out)) == 12


def test_a_report_replaces_only_its_own_untouched_page(tmp_path):
    write_tasks(tmp_path, 1)
    job(out := tmp_path / "out.jsonl")
    job(other := tmp_path / "other.jsonl")
    page = tmp_path / "out.html"
    assert [run("report", out)[0], run("report", out)[0], run("report", other, "--out", page)[0]] == [0, 0, 2]
    for mine in (page.read_text().replace("<body>", "<body>My note"), "My own page"):
        page.write_text(mine)
        assert "--overwrite" in run("report", out)[2] and page.read_text() == mine
    assert run("report", out, "--overwrite")[0] == 0 and "My" not in page.read_text()[:20]
