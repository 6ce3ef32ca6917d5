"""Running `score` and `eval` as a user does, on a few marked tasks."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from unittest.mock import patch

import pytest

from editharness.cli import main
from tests.fakes import marked, photo

QUALITIES = {"poor": 0.1, "good": 0.9, "fair": 0.5}


def run(*arguments, server=None):
    """The exit status, standard output and standard error."""
    judge = ["--judge", "openai:judge", "--judge-url", server.url] if server else []
    with (
        patch("sys.argv", ["editharness", *map(str, arguments), *judge]),
        redirect_stdout(io.StringIO()) as output,
        redirect_stderr(io.StringIO()) as errors,
        pytest.raises(SystemExit) as stop,
    ):
        main()
    return stop.value.code, output.getvalue(), errors.getvalue()


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_tasks(folder, count):
    rows = []
    for n in range(count):
        (source := photo(n, 48)).save(folder / f"{n}.png")
        for editor, quality in QUALITIES.items():
            marked(source, quality).save(folder / f"{n}-{editor}.png")
        rows.append(
            {"id": f"t{n}", "instruction": "Paint the corner.", "source": f"{n}.png"}
            | {"candidates": [f"{n}-{editor}.png" for editor in QUALITIES], "editors": list(QUALITIES)}
            | {"scores": [0, 2, 1], "kind": "odd" if n % 2 else "even"}
        )
    return write_lines(folder / "data.jsonl", rows)
