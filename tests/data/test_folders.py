import unicodedata

import pytest

from editharness.data import read_demos, read_tasks
from editharness.errors import BadInput


def study(folder, table, folders=("sources", "new", "old"), image="cup.png"):
    for name in folders:
        (folder / name).mkdir(exist_ok=True)
        (folder / name / image).touch()
    (folder / "instructions.csv").write_text(table, "utf-8")
    return folder


def by_folder(demo):
    folders = [picture.path.parent.name for picture in demo.candidates]
    assert [editor.lower() for editor in demo.editors] == folders
    return dict(zip(folders, demo.scores, strict=True))


@pytest.mark.parametrize("rival", ["original", "inputs_resized", "."])
def test_two_folders_that_could_hold_the_sources(tmp_path, rival):
    study(tmp_path, "id,instruction\ncup,P\n", ["sources", "new", rival])
    with pytest.raises(BadInput, match="--column source=sources"):
        read_tasks(tmp_path)
    (task,) = read_tasks(tmp_path, ["source=sources", "candidates=new"])
    assert [p.path.parent.name for p in task.sources + task.candidates] == ["sources", "new"]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("model_a,model_b,winner", "old,new,A"),
        ("model_b,model_a,winner", "old,new,B"),
        ("left_model,right_model,vote", "old,new,leftvote"),
        ("model_1,model_2,winner", "New,Old,2"),
        ("model_a,model_b,score_a,score_b", "old,new,1,0"),
        ("editors,scores", "\"['old', 'new']\",\"[1, 0]\""),
    ],
)
def test_a_place_is_that_of_the_rows_own_editors(tmp_path, header, cells):
    study(tmp_path, f"id,instruction,{header}\ncup,P,{cells}\n", ["sources", "new", "old", "absent"])
    assert by_folder(*read_demos(tmp_path)) == {"old": 1, "new": 0}


@pytest.mark.parametrize(
    ("header", "cells"), [("winner", "A"), ("vote", "left"), ("ranking", "1>2"), ("score_a,score_b", "1,0")]
)
def test_folders_have_no_order_until_they_are_given_one(tmp_path, header, cells):
    study(tmp_path, f"id,instruction,{header}\ncup,P,{cells}\n")
    with pytest.raises(BadInput, match=r"row 2: .*--column candidates=FIRST,SECOND"):
        read_demos(tmp_path)
    assert by_folder(*read_demos(tmp_path, ["candidates=old,new"])) == {"old": 1, "new": 0}


@pytest.mark.parametrize(
    "table",
    [
        "id,instruction,winner\ncup,P,old\n",
        "id,instruction,ranking\ncup,P,old>new\n",
        "id,instruction,old,new\ncup,P,1,0\n",
        "id,instruction,model,score\ncup,P,old,1\ncup,P,new,0\n",
        "id,name,source,instruction,winner\ncup,Ann,MagicBrush,P,old\n",
    ],
)
def test_labels_that_name_their_editors(tmp_path, table):
    assert by_folder(*read_demos(study(tmp_path, table))) == {"old": 1, "new": 0}


def test_folders_named_for_their_places(tmp_path):
    study(tmp_path, "id,instruction,winner\ncup,P,B\n", ["sources", "model_a", "model_b"])
    assert by_folder(*read_demos(tmp_path)) == {"model_a": 0, "model_b": 1}


def test_an_editor_without_a_folder_is_named(tmp_path):
    with pytest.raises(BadInput, match="row 2: the editor 'odl' has no folder"):
        read_demos(study(tmp_path, "id,instruction,model_a,model_b,winner\ncup,P,odl,new,A\n"))


@pytest.mark.parametrize(("on_disk", "typed"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_an_accent_matches_however_it_is_stored(tmp_path, on_disk, typed):
    stored, name = (unicodedata.normalize(form, "café") for form in (on_disk, typed))
    study(tmp_path, f"id,instruction,winner\n{name},P,{name}\n", ["sources", "old", stored], f"{stored}.png")
    row = {"instruction": "P", "source": f"sources/{name}.png", "output": f"{name}/{name}.png"}
    (demo,), (task,) = read_demos(tmp_path), read_tasks([row], {"root": tmp_path})
    assert demo.scores == (1, 0)
    assert all(p.path.exists() for each in (demo, task) for p in each.sources + each.candidates)
