import openpyxl
import pytest

from editharness.data import read_demos, read_tasks
from editharness.errors import BadInput

HEADER = "instruction,source,image_a,image_b,winner\n"


def read(tmp_path, text, name="d.csv", reader=read_demos):
    (tmp_path / name).write_text(text, "utf-8")
    return reader(tmp_path / name)


def best(demo):
    return demo.candidates[demo.scores.index(max(demo.scores))].path.name


@pytest.mark.parametrize("above", [1, 40])
@pytest.mark.parametrize(
    "second",
    [
        "instruction,source,image_a,image_b,winner,reason\nQ,t.png,c.png,d.png,B,sharper\n",
        '\ufeff"Winner",image_b,image_a,Source,Instruction\nB,d.png,c.png,t.png,Q\n',
    ],
)
def test_joined_files_keep_their_own_headers(tmp_path, above, second):
    demos = read(tmp_path, HEADER + "".join(f"P{n},s.png,a.png,b.png,A\n" for n in range(above)) + second)
    assert list(map(best, demos)) == ["a.png"] * above + ["d.png"]


def test_a_row_that_groups_the_columns_is_a_title(tmp_path):
    assert best(*read(tmp_path, f"Text,Input,Edits,,Label\n{HEADER}P,s.png,a.png,b.png,B\n")) == "b.png"


def test_rows_above_the_header_do_not_vanish(tmp_path):
    with pytest.raises(BadInput, match="row 1: it names images, but the header is row 2"):
        read(tmp_path, "P,s.png,a.png,b.png,A\n" + HEADER + "Q,t.png,c.png,d.png,B\n")


@pytest.mark.parametrize("delimiter", ["\t", ","])
@pytest.mark.parametrize("later", ['Write "HI" on it', 'Make it 5"', "No mark"])
def test_a_stray_quotation_mark_swallows_no_rows(tmp_path, delimiter, later):
    rows = [f"{text},s.png,a.png,b.png,A\n" for text in ('"Make it red', "P", later)]
    with pytest.raises(BadInput, match="row 2: a quotation mark"):
        read(tmp_path, (HEADER + "".join(rows)).replace(",", delimiter))


def test_quotation_marks_that_are_text_or_well_closed_are_kept(tmp_path):
    texts = {
        'Write "HI"': 'Write "HI"',
        ' "a, b, c,\nd, e, ""f""" ': 'a, b, c,\nd, e, "f"',
        "'-' to +": "'-' to +",
    }
    demos = read(tmp_path, HEADER + "".join(f"{text},s.png,a.png,b.png,A\n" for text in texts))
    assert [demo.instruction for demo in demos] == list(texts.values())


def test_a_column_without_a_name_is_kept_and_never_passed_over(tmp_path):
    assert read(tmp_path, f",{HEADER}70,P,s.png,a.png,b.png,A\n")[0].columns["unnamed_1"] == "70"
    with pytest.raises(BadInput, match="'output_unnamed_4' holds images"):
        read(tmp_path, "instruction,source,output,\nP,s.png,a.png,b.png\n", reader=read_tasks)
    with pytest.raises(BadInput, match="'winner_unnamed_6' looks like a label"):
        read(tmp_path, HEADER.replace("\n", ",\n") + "P,s.png,a.png,b.png,A,B\n")


@pytest.mark.parametrize(
    ("rows", "merged"),
    [
        (
            [
                ["Votes"],
                ["prompt", "source", "edits", None, "rating", None],
                ["P", "s.png", "a.png", "b.png", 2, 5],
            ],
            ["A1:F1", "C2:D2", "E2:F2"],
        ),
        (
            [
                ["id", "prompt", "source", "output", "score"],
                [7, "P", "s.png", "a.png", 2],
                [None] * 3 + ["b.png", 5],
            ],
            ["A2:A3", "B2:B3", "C2:C3"],
        ),
    ],
)
def test_merged_cells_cover_their_columns_and_rows(tmp_path, rows, merged):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(tmp_path / "d.xlsx")
    (demo,) = read_demos(tmp_path / "d.xlsx")
    assert (demo.scores, best(demo)) == ((2, 5), "b.png")


@pytest.mark.parametrize("source", [r"C:\study\1.png", "1.png"])
@pytest.mark.parametrize("edit", [r"C:\study\Flux\1.png", r"C:\study\gone\1.png", r"C:\old\qwen\1.png"])
def test_a_windows_path_never_lands_on_another_file(tmp_path, source, edit):
    (tmp_path / "qwen").mkdir()
    for name in ("1.png", "qwen/1.png"):
        (tmp_path / name).touch()
    (demo,) = read(tmp_path, f"{HEADER}P,{source},{edit},C:\\study\\qwen\\1.png,A\n")
    assert not demo.candidates[0].path.exists()
    if "old" not in edit:
        assert [demo.sources[0].path, demo.candidates[1].path] == [
            tmp_path / "1.png",
            tmp_path / "qwen/1.png",
        ]
