import csv
import datetime

import pyarrow.parquet as pq
import pytest

from editharness.data import Picture, read_demos, writers
from editharness.data.formats import arrow_types
from editharness.data.writers import write_records
from tests.fakes import photo


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".parquet"])
def test_what_is_written_reads_back(tmp_path, suffix):
    photo(0, 16).save(tmp_path / "s.png")
    record = {"instruction": '赤, "red"\nnow', "source": Picture(tmp_path / "s.png"), "scores": [4.5, 2]}
    out = tmp_path / "deeper" / f"out{suffix}"
    write_records(out, [record | {"candidates": [Picture(photo(1, 16)), Picture(photo(2, 16))]}])
    (demo,) = read_demos(out)
    assert (demo.instruction, demo.scores) == (record["instruction"], (4.5, 2))
    assert [picture.pixels() for picture in demo.sources + demo.candidates] == [
        photo(n, 16) for n in range(3)
    ]


def test_one_line_is_what_the_file_would_hold(tmp_path):
    record, out = {"source": Picture(tmp_path / "s.png")}, tmp_path / "deeper/out.jsonl"
    write_records(out, [record])
    assert writers.json_line(record, out) == out.read_bytes() == b'{"source":"../s.png"}\n'


def test_formulas_stay_text(tmp_path):
    cells = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "\t=1"]
    write_records(tmp_path / "out.csv", [{"=name": cell, "n": -3} for cell in cells])
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [["'=name", "n"], *([f"'{cell}", "-3"] for cell in cells)]


def test_parquet_takes_late_columns_and_changing_types(tmp_path, monkeypatch):
    monkeypatch.setattr(arrow_types, "_ROWS_IN_A_BATCH", 1)
    day = datetime.date(2026, 1, 2)
    first = {"n": 1, "error": None, "mixed": 7, "found": [[]], "day": day, "empty": {}}
    second = {"n": 2.5, "error": "lost", "mixed": ["a"], "found": [[{"value": 1.0}]], "late": True}
    write_records(tmp_path / "out.parquet", [first, second])
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == [
        first | {"mixed": "7", "empty": "{}", "late": None},
        second | {"mixed": '["a"]', "day": None, "empty": None},
    ]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_an_interruption_leaves_the_old_table(tmp_path, name):
    def records():
        yield {"id": 1}
        raise KeyboardInterrupt

    (tmp_path / name).write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_records(tmp_path / name, records())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
