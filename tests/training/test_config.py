from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from editharness.errors import BadInput
from editharness.training.config import KLEIN_4B, read_config
from editharness.training.prompts import draw, read_prompts
from tests.fakes import photo

EXAMPLES = Path(__file__).parents[2] / "examples"
LEAST = 'data = "prompts.jsonl"\nout = "run"\nepochs = 1\n'


def test_the_shipped_configuration_spells_out_the_defaults(tmp_path):
    (tmp_path / "least.toml").write_text(LEAST)
    shipped, least = read_config(EXAMPLES / "flux2-klein-4b.toml"), read_config(tmp_path / "least.toml")
    assert shipped.recipe() == least.recipe() | {"editor.precision": "bf16"}
    assert shipped.editor.model == KLEIN_4B


def test_paths_are_relative_to_the_file(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "train.toml").write_text(LEAST + 'editor.model = "mine"\nreward.library = "library"')
    config = read_config(tmp_path / "train.toml")
    paths = config.data, Path(config.editor.model), config.reward.library
    assert paths == (tmp_path / "prompts.jsonl", tmp_path / "mine", tmp_path / "library")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("epoch = 3", "epoch: Extra inputs"),
        ("[grpo", "is not TOML"),
        ("grpo.group_size = 1", "grpo.group_size"),
        ("grpo.clip = nan", "grpo.clip"),
        ("grpo.updates_per_epoch = 5", "a multiple of"),
        ("sampling.steps = 3", "the last is 2"),
        ("sampling.noisy_steps = []", "at least 1"),
        ("sampling.noisy_steps = [1, 1]", "each once"),
        ('reward = {url = "http://127.0.0.1:1", library = "x"}', "`url` alone"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, line, cause):
    (tmp_path / "train.toml").write_text(LEAST + line)
    with pytest.raises(BadInput, match=rf"train\.toml.*{cause}"):
        read_config(tmp_path / "train.toml")


def test_prompts_are_read_from_any_file_of_tasks_and_wrong_rows_are_named(tmp_path):
    photo().save(tmp_path / "a.png")
    file = tmp_path / "prompts.jsonl"
    good = '{"instruction": "Join them", "source": ["a.png", "a.png"], "candidates": ["gone.png"]}\n\n'
    file.write_text(good)
    assert [(p.instruction, len(p.sources)) for p in read_prompts(file)] == [("Join them", 2)]

    file.write_text(
        good + '{"instruction": " ", "source": "a.png"}\n{"instruction": "x", "source": "b.png"}\n{'
    )
    with pytest.raises(BadInput, match=r"(?s)row 3: instruction.*row 4: .*b\.png is missing.*row 5"):
        read_prompts(file)
    (tmp_path / "prompts.csv").write_text("My prompts\n\nPrompt;Image\nJoin them;a.png\n")
    [prompt] = read_prompts(tmp_path / "prompts.csv")
    assert (prompt.instruction, prompt.sources[0].path) == ("Join them", tmp_path / "a.png")

    file.write_text('{"request": "Join them", "source": "a.png"}')
    with pytest.raises(BadInput, match=r"row 1: no column is named instruction \(found: request, source\)"):
        read_prompts(file)
    file.write_text('{"instruction": "Join them", "source": ["a.png", ""]}')
    with pytest.raises(BadInput, match="row 1: the list in 'source' has an empty place"):
        read_prompts(file)
    file.write_text("\n")
    with pytest.raises(BadInput, match="holds no prompts"):
        read_prompts(file)


@given(st.integers(1, 20), st.integers(1, 30), st.integers(0, 9))
def test_every_prompt_is_drawn_once_before_any_is_drawn_again(total, count, seed):
    drawn = [index for epoch in range(1, total + 1) for index in draw(total, count, epoch, seed)]
    for lap in range(count):
        assert sorted(drawn[lap * total : (lap + 1) * total]) == list(range(total))
