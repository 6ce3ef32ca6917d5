import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from skills_ref import validate

from editharness import BadInput, Library, read_library
from editharness.library import Output, Skill, Tool, Weighing, Weight, write_library
from editharness.library.difference import difference

SKILL = Skill.compose(
    name="keep-text",
    description="Lettering survives.",
    rubric="Signs stay legible.",
    criteria=["Is the sign intact?", "Is it legible?"],
    examples=["A lost letter scores 2."],
    requires=("read",),
)
TOOL = Tool.compose(
    name="read",
    description="Reads signs.",
    runs="query",
    outputs=[Output(name="lost", type="integer", description="Letters lost.", direction=-1)],
    parameters={"region": "changed"},
)
LEARNED = Tool.compose(
    name="like", description="Taste.", runs="instrument", instrument="resemblance", vector=(0.6, 0.8)
)
LIBRARY = Library(
    entries=[SKILL, TOOL, LEARNED], weighing=Weighing(weights={"read": {"lost": Weight(weight=-2)}})
)

words = st.text(
    st.characters(exclude_categories=["Cs", "Cc", "Cn"]) | st.sampled_from("\n-#`:'\"{}[]*&"), min_size=1
).filter(str.split)


@pytest.fixture
def folder(tmp_path):
    write_library(LIBRARY, tmp_path / "library")
    return tmp_path / "library"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_it_comes_back_whole_and_passes_the_specification(folder):
    library = read_library(folder)
    assert (library, library.hash) == (LIBRARY, LIBRARY.hash)
    assert library.get("keep-text").criteria == ("Is the sign intact?", "Is it legible?")
    assert library.get("read").outputs[0].direction == -1
    assert [validate(entry) for entry in folder.glob("*s/*")] == [[], [], []]


@given(description=words, rubric=words, criteria=st.lists(words, min_size=1, max_size=4))
def test_any_text_stays_in_its_place(tmp_path_factory, description, rubric, criteria):
    skill = Skill.compose(name="any", description=description, rubric=rubric, criteria=criteria)
    folder = tmp_path_factory.mktemp("library")
    write_library(Library(entries=[skill]), folder)
    assert read_library(folder).entries == (skill,)
    assert skill.criteria == tuple(dict.fromkeys(" ".join(text.split()) for text in criteria))
    assert validate(folder / "skills/any") == []


def test_the_hash_follows_the_content_alone(folder):
    assert Library(entries=LIBRARY.entries[::-1], weighing=LIBRARY.weighing).hash == LIBRARY.hash
    path = folder / "skills/keep-text/SKILL.md"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n\r\n")
    assert read_library(folder).hash == LIBRARY.hash
    edit(path, "legible?", "sharp?")
    assert read_library(folder).hash != LIBRARY.hash


@pytest.mark.parametrize(
    "section",
    [
        "## Criteria\n- Is it red?\n- Is it\n  sharp?",
        "### CRITERIA:\n\nAsk these:\n\n1. Is it red?\n\n2) Is it sharp?\n\n## Notes\n- not one",
        "# criteria\n* Is it red?\n+ Is it sharp?\n\nThat is all.",
        "## Criteria\nIs it red?\nIs it sharp?",
        "# Criteria\n## Colour\n- Is it red?\n## Focus\n- Is it sharp?\n## Examples\n- not one",
        "Criteria\n--------\n- Is it red?\n- Is it sharp?",
    ],
)
def test_criteria_as_people_type_them(section):
    assert Skill(name="a", description="b", body=f"Lead.\n\n{section}").criteria == (
        "Is it red?",
        "Is it sharp?",
    )


def test_a_folder_of_skills_alone_is_a_library(tmp_path):
    (tmp_path / "skills/mine").mkdir(parents=True)
    (tmp_path / "skills/mine/SKILL.md").write_text(
        "---\nname: mine\ndescription: no\n---\n## Criteria\n- Good?"
    )
    assert read_library(tmp_path).get("mine").description == "no"


@pytest.mark.parametrize(
    ("path", "old", "new", "cause"),
    [
        ("skills/keep-text/SKILL.md", "name: keep-text", "name: other", "must equal its folder"),
        ("skills/keep-text/SKILL.md", "---\nname", "name", "front matter"),
        ("skills/keep-text/SKILL.md", "metadata:", "weight: 3\nmetadata:", "weight: Extra"),
        ("skills/keep-text/SKILL.md", "description: ", "description: [", "flow sequence"),
        ("tools/read/SKILL.md", "(integer, lower is better)", "integer", "write the output"),
        ("tools/read/SKILL.md", '"changed"', "changed", "not JSON"),
        ("tools/like/vector.json", "0.6", "0.6,,", "Expecting value"),
        ("library.json", '"format": 2', '"format": 3', "format is 3"),
        ("library.json", '"weight": -2.0', '"weight": NaN', "finite"),
    ],
)
def test_a_wrong_file_is_named_with_its_cause(folder, path, old, new, cause):
    edit(folder / path, old, new)
    with pytest.raises(BadInput, match=f"{path}.*{cause}"):
        read_library(folder)


def test_a_missing_required_tool_is_refused(folder):
    edit(folder / "skills/keep-text/SKILL.md", "requires: read", "requires: absent")
    with pytest.raises(BadInput, match="requires the tool absent"):
        read_library(folder)


def test_a_run_folder_points_to_its_library(folder):
    with pytest.raises(BadInput, match=r"did you mean .*library"):
        read_library(folder.parent)


def test_writing_never_replaces_a_folder(folder):
    with pytest.raises(BadInput, match="not empty"):
        write_library(Library(), folder)
    assert json.loads((folder / "library.json").read_text())["weighing"]["weights"]


def test_removing_a_tool_removes_its_weights_and_the_need_for_it():
    library = LIBRARY.without("read")
    assert (library.get("keep-text").requires, library.weighing.weights) == ((), {})


def test_difference():
    assert difference(LIBRARY, LIBRARY) == []
    lines = difference(LIBRARY.without("like"), LIBRARY.with_entry(SKILL.model_copy(update={"always": True})))
    assert {"+  applies: always", "+name: like", "tools/like/vector.json was added"} <= set(lines)


@pytest.mark.parametrize("criterion", ["Is it smeared? (yes is bad)", "Is it smeared (yes is bad)?"])
def test_yes_is_bad_on_either_side_of_the_question_mark(criterion):
    skill = Skill.compose(name="mine", description="Mine.", criteria=[criterion])
    assert skill.questions == {criterion: ("Is it smeared?", -1)}
