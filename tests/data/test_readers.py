import base64
import csv
import io
import json
import tracemalloc
from dataclasses import replace

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from editharness.data import BadRow, Picture, hub, read_demos, read_tasks, source_groups, stream_tasks
from editharness.errors import BadInput
from tests.fakes import photo

HEADER = ["id", "source", "instruction", "candidate_1", "candidate_2", "score_1", "score_2", "kind"]
ROWS = [
    ["p", "in/s.png", 'Écris "OUVERT", en rouge; 赤で', "out/a.png", "out/b.png", 4.5, 2, "text"],
    ["q", "in/t.png", "أزل الكوب", "out/c.png", "out/d.png", 1, 3.667, "remove"],
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
EXPECTED = [(row[0], row[2], [row[1], row[3], row[4]], tuple(row[5:7]), row[7]) for row in ROWS]
NATIVE = {
    "instruction": "Make it red.",
    "source": "s.png",
    "candidates": ["a.png", "b.png"],
    "scores": [2, 1],
}


def gist(path):
    def names(demo):
        return [
            picture.path.relative_to(path.parent).as_posix() for picture in demo.sources + demo.candidates
        ]

    return [(d.id, d.instruction, names(d), d.scores, d.columns["kind"]) for d in read_demos(path)]


def delimited(rows, delimiter=","):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    return text.getvalue()


def changed(change):
    return [HEADER, *([change(cell) for cell in row] for row in ROWS)]


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


FILES = {
    "clean.csv": delimited([HEADER, *ROWS]),
    "tabs.tsv": delimited([HEADER, *ROWS], "\t"),
    "mark.csv": "\ufeff" + delimited([HEADER, *ROWS]),
    "european.csv": "sep=;\n"
    + delimited(changed(lambda c: c if isinstance(c, str) else str(c).replace(".", ",")), ";"),
    "windows.csv": delimited(changed(lambda c: c.replace("/", "\\") if isinstance(c, str) else c)),
    "titled.csv": delimited([["Ratings, by source"], [], HEADER, [""] * 8, ROWS[0], [], HEADER, ROWS[1], []]),
    "spaced.csv": delimited(
        [
            [f" {name.replace('_', ' ').title() if name != 'kind' else name} " for name in HEADER],
            *changed(lambda c: f" {c}\xa0")[1:],
        ]
    ),
    "rows.jsonl": "\ufeff" + lines(RECORDS).replace("\n", "\r\n\r\n"),
    "list.json": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"version": 1, "data": RECORDS}),
    "keyed.json": json.dumps({record["id"]: record for record in RECORDS}),
    "lines.json": lines(RECORDS),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_every_way_to_save_a_table_reads_alike(tmp_path, name, encoding):
    (tmp_path / name).write_bytes(FILES[name].encode(encoding))
    assert gist(tmp_path / name) == EXPECTED


def test_excel_finds_its_sheet_and_asks_when_there_are_two(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
    book.active.append(["Notes"])
    sheet = book.create_sheet("Votes")
    for row in (["A title"], [], HEADER, *ROWS):
        sheet.append([None, *row])
    book.save(path)
    assert gist(path) == EXPECTED
    book.copy_worksheet(sheet).delete_rows(4)
    book.save(path)
    with pytest.raises(BadInput, match="choose a sheet"):
        read_demos(path)
    assert [demo.id for demo in read_demos(f"{path}#Votes Copy")] == ["q"]


def test_a_path_from_another_machine_is_found_beside_the_table(tmp_path):
    (tmp_path / "flux").mkdir()
    (tmp_path / "d.jsonl").write_text(lines([NATIVE | {"source": r"C:\Users\me\study\flux\1.png"}]))
    assert read_demos(tmp_path / "d.jsonl")[0].sources[0].path == tmp_path / "flux/1.png"


@pytest.mark.parametrize(
    "row",
    [
        {
            "prompt": "P",
            "input_image": "s.png",
            "right_image": "b.png",
            "left_image": "a.png",
            "vote": "left",
        },
        {"Prompt": "P", "image": "s.png", "rejected": "b.png", "chosen": "a.png"},
        {"editPrompt": "P", "original": "s.png", "A": "a.png", "B": "b.png", "chosen": "A"},
        {
            "text": "P",
            "source": "MagicBrush",
            "source_img": "s.png",
            "outputs": "a.png; b.png",
            "ratings": "5, 2",
        },
        {"instruction": "P", "source": "s.png", "candidates": "['a.png', 'b.png']", "scores": "[5, 2]"},
        {
            "prompt": "P",
            "src": "s.png",
            "output1": "a.png",
            "output2": "",
            "output10": "b.png",
            "ranking": "1>10",
        },
        {"prompt": "P", "before": "s.png", "jpg_0": "a.png", "jpg_1": "b.png", "label_0": 1, "label_1": 0},
    ],
)
def test_common_names_are_recognised(row):
    (demo,) = read_demos([row])
    assert [demo.instruction, *(p.name for p in demo.sources + demo.candidates)] == [
        "P",
        "s.png",
        "a.png",
        "b.png",
    ]
    assert demo.scores[0] > demo.scores[1]


def test_any_other_name_is_mapped(tmp_path):
    (path := tmp_path / "d.csv").write_text("wish,from,flux,qwen,pick\nP,s.png,a.png,b.png,qwen\n")
    with pytest.raises(BadInput, match=r"--column instruction=NAME \(found: wish, from"):
        read_demos(path)
    columns = ["instruction=wish", "source=from", "candidates=flux,qwen", "winner=pick"]
    (demo,) = read_demos(path, columns)
    assert (demo.scores, demo.editors) == ((0, 1), ("flux", "qwen"))
    for wrong, cause in [
        ("group=typo", "no column 'typo'"),
        ("colour=pick", "not a role"),
        ("id", "ROLE=NAME"),
    ]:
        with pytest.raises(BadInput, match=cause):
            read_demos(path, [*columns, wrong])


@given(st.permutations([(task, editor) for task in "st" for editor in range(3)]))
def test_long_rows_form_their_tasks_in_any_order(order):
    rows = [
        {
            "source": f"{task}.png",
            "prompt": "P",
            "edited_image": f"{task}{n}.png",
            "model": f"m{n}",
            "score": n,
        }
        for task, n in order
    ]
    demos = read_demos(rows)
    assert [demo.sources[0].name[0] for demo in demos] == list(dict.fromkeys(task for task, _ in order))
    for demo in demos:
        found = zip(demo.candidates, demo.editors, demo.scores, strict=True)
        assert sorted((c.name[1], e, s) for c, e, s in found) == [(str(n), f"m{n}", n) for n in range(3)]


def test_another_spelling_makes_no_new_editor_or_task():
    row = {"source": "s.png", "output": "a.png", "score": 1}
    spellings = [("ann", "caf\u00e9", "flux"), ("bob", "cafe\u0301", "FLUX.")]
    (demo,) = read_demos(
        [row | {"rater": who, "prompt": text, "model": model} for who, text, model in spellings]
    )
    assert (demo.editors, len(demo.votes)) == (("flux",), 2)


def test_a_long_task_with_a_gap_or_a_bad_row_is_wrong_as_a_whole():
    rows = [
        {"source": "s.png", "prompt": "P", "output": f"{n}.png", "score": s} for n, s in enumerate([1, ""])
    ]
    with pytest.raises(BadInput, match="candidate 2 has no score"):
        read_demos(rows)
    with pytest.raises(BadInput, match="--column rater=NAME"):
        read_demos([rows[0], rows[0] | {"score": 2}])
    (bad,) = stream_tasks([rows[0], rows[1] | {"score": "good"}])
    assert "row 2: the score 'good' is not a number" in bad.cause


@pytest.mark.parametrize("long", [False, True])
def test_streaming_holds_no_rows(tmp_path, long):
    def peak(count):
        images = {"candidate": "a.png"} if long else {"candidates": ["a.png"]}
        rows = (
            {"source": f"{n % (count // 2)}.png", "prompt": "P", "note": "x" * 2000} for n in range(count)
        )
        (path := tmp_path / "d.jsonl").write_text(lines(row | images for row in rows))
        tracemalloc.start()
        assert sum(1 for _ in stream_tasks(path)) == (count // 2 if long else count)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(600) < peak(60) + 300_000


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{broken", "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ("[1]", "must be an object"),
        ('{"instruction": "caf\udce9"}', "not UTF-8"),
        (json.dumps(NATIVE | {"scores": [1]}), "1 scores for 2"),
        (json.dumps(NATIVE | {"scores": [1, float("inf")]}), "not a number"),
        (json.dumps(NATIVE | {"scores": [1, float("nan")]}), "candidate 2 has no score"),
        (json.dumps(NATIVE | {"scores": ["1,234", 987]}), "decimals or thousands"),
        (json.dumps(NATIVE | {"instruction": " "}), "instruction is empty"),
        (json.dumps(NATIVE | {"candidates": []}), "no image"),
        (json.dumps(NATIVE | {"source": 7}), "must hold a path"),
        (json.dumps(NATIVE | {"source": "https://example.com/s.png"}), "is an address"),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_row_is_named_and_the_next_is_read(tmp_path, line, cause):
    path = tmp_path / "d.jsonl"
    path.write_text(f"{lines([NATIVE])}\n{line}\n{lines([NATIVE])}", errors="surrogateescape")
    first, bad, last = stream_tasks(path)
    assert isinstance(bad, BadRow) and f"{path}, row 3: " in bad.cause and cause in bad.cause
    assert (first.id, bad.id, last.id) == ("1", "2", "3")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("d.jsonl", "", "holds no tasks"),
        ("d.xls", "", "must end in"),
        ("d.xlsx", "text", "as an Excel workbook"),
        ("d.parquet", "text", "as Parquet"),
        ("d.json", "[{", "not valid JSON"),
        ("d.csv", "source,prompt,output,output\n", "two columns"),
        ("d.csv", "source,prompt,output,score\ns.png,P,a.png,4,5\n", "row 2: it has 5 cells"),
        ("d.csv", 'source,output,prompt\ns.png,a.png,"P\nt.png,b.png,Q\n', "row 2: a quotation mark"),
        ("d.csv", "source,prompt,output,mark\ns.png,P,a.png,4\n", "--column scores=NAME"),
    ],
)
def test_a_wrong_file_gets_one_message(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(BadInput, match=cause):
        read_demos(tmp_path / name)


@given(
    st.sampled_from([*NATIVE, "id", "winner", "ranking", "editors"]),
    st.recursive(st.none() | st.booleans() | st.floats() | st.integers() | st.text(), st.lists, max_leaves=4),
)
def test_no_cell_causes_a_crash(column, cell):
    row = {name: value for name, value in NATIVE.items() if name != "scores"} | {column: cell}
    (read,) = stream_tasks([row])
    assert "row 1" in (read.cause if isinstance(read, BadRow) else read.origin)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("instructions.csv", "file,instruction\ncup.jpg,Red: bright\n"),
        ("instructions.json", '{"cup": "Red: bright"}'),
        ("prompts.txt", "cup.png: Red: bright\n"),
    ],
)
def test_a_folder_for_each_editor(tmp_path, name, content):
    for path in ("sources/cup.jpg", "flux/cup.png", "qwen/cup.webp", "slow/pot.png", ".cache/cup.png"):
        (tmp_path / path).parent.mkdir()
        (tmp_path / path).touch()
    (tmp_path / "sources/pot.jpg").touch()
    (tmp_path / name).write_text(content)
    (task,) = read_tasks(tmp_path)
    assert (task.id, task.instruction, task.editors) == ("cup", "Red: bright", ("flux", "qwen", "slow"))
    assert [picture.path.exists() for picture in task.sources + task.candidates] == [True, True, True, False]


def embedded(seed):
    return {"bytes": Picture(photo(seed, 16)).encoded(), "path": "unused.png"}


def test_images_embedded_in_parquet_or_json(tmp_path):
    rows = [{"prompt": "P", "source": embedded(0), "output": embedded(n), "score": n} for n in (1, 2)]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "d.parquet")
    (demo,) = read_demos(tmp_path / "d.parquet")
    assert [picture.pixels() for picture in demo.candidates] == [photo(1, 16), photo(2, 16)]
    uri = "data:image/png;base64," + base64.b64encode(embedded(0)["bytes"]).decode()
    assert source_groups([demo, *read_tasks([NATIVE | {"source": uri}]), *read_tasks([NATIVE])]) == [0, 0, 1]


def test_hugging_face_data_sets_in_every_form(tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    images = {"source_image": embedded(0), "left_image": embedded(1), "right_image": embedded(2)}
    features = dict.fromkeys(images, datasets.Image()) | {"instruction": datasets.Value("string")}
    features["vote_type"] = datasets.ClassLabel(names=["rightvote", "leftvote"])
    rows = [{**images, "instruction": "P", "vote_type": 0}]
    dataset = datasets.Dataset.from_list(rows, datasets.Features(features))
    copy = tmp_path / "copy"
    (copy / "data").mkdir(parents=True)
    dataset.to_parquet(copy / "data/train-00000-of-00001.parquet")
    dataset.save_to_disk(tmp_path / "saved")
    name = "editreward-data-100"
    monkeypatch.setitem(hub.PUBLISHED, name, replace(hub.PUBLISHED[name], hub_id=str(copy)))
    for data in (dataset, copy, tmp_path / "saved", f"hf:{copy}@train", name, f"{name}:{copy}"):
        (demo,) = read_demos(data)
        assert (demo.scores, demo.candidates[1].pixels()) == ((0, 1), photo(2, 16))

    dataset.to_parquet(copy / "data/test-00000-of-00001.parquet")
    with pytest.raises(BadInput, match="data/test, data/train"):
        read_demos(copy)
    assert len(read_demos(f"{copy}@test")) == 1
    with pytest.raises(BadInput, match="cannot load the data set"):
        read_demos(f"hf:{copy}@absent")
