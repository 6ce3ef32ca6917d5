"""The folder of a training run: its adapters, log and sample grids, and the checkpoint to resume from."""

import hashlib
import json
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, Literal, Self

import safetensors.torch
import torch
from pydantic import BaseModel

from editharness.errors import BadInput
from editharness.support.files import lock_out, remove_drafts, write_file, write_folder
from editharness.training.config import Config
from editharness.training.editor import Editor
from editharness.training.groups import EditGroup, grid
from editharness.training.prompts import Prompt

_RECIPE = "recipe.json"
_ADAM_STATE = ("step", "exp_avg", "exp_avg_sq")


class _State(BaseModel):
    """Kept in the checkpoint's header, so that one rename commits it together with the tensors."""

    version: Literal[1] = 1
    recipe: dict[str, Any]
    epoch: int = 0
    log: list[dict[str, int | float]] = []


class RunFolder:
    """Every process reads the checkpoint. Only the one that `writes` changes anything."""

    def __init__(self, path: Path, recipe: dict[str, Any], writes: bool) -> None:
        self.adapter = path / "adapter"
        self._path, self._writes = path, writes
        self._checkpoint = path / "checkpoint.safetensors"
        self._state = self._read_state() if self._checkpoint.exists() else _State(recipe=recipe)
        if changed := [name for name in recipe if recipe[name] != self._state.recipe.get(name)]:
            raise BadInput(f"{path} holds a run that differs in {', '.join(changed)}; choose another `out`")

    @classmethod
    @contextmanager
    def open(cls, config: Config, prompts: Sequence[Prompt], writes: bool) -> Iterator[Self]:
        listing = [[prompt.instruction, *(Path(s.name).name for s in prompt.sources)] for prompt in prompts]
        recipe = config.recipe() | {"data": hashlib.sha256(json.dumps(listing).encode()).hexdigest()}
        with _claimed(config.out) if writes else nullcontext():
            folder = cls(config.out, recipe, writes)
            if writes:
                write_file(config.out / _RECIPE, json.dumps({"version": 1, **recipe}, indent=2))
            yield folder

    def restore(self, weights: Mapping[str, torch.Tensor], optimiser: torch.optim.Optimizer) -> int:
        """Load the checkpoint, if there is one, and return the number of epochs that it has done."""
        if self._state.epoch:
            tensors = safetensors.torch.load_file(self._checkpoint)
            state = {}
            for index, (name, weight) in enumerate(weights.items()):
                weight.data.copy_(tensors[name])
                if f"{name}/step" in tensors:
                    state[index] = {key: tensors[f"{name}/{key}"].clone() for key in _ADAM_STATE}
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
        return self._state.epoch

    def save(
        self,
        epoch: int,
        editor: Editor,
        weights: Mapping[str, torch.Tensor],
        optimiser: torch.optim.Optimizer,
    ) -> None:
        if not self._writes:
            return
        # The checkpoint goes last: a run that is killed before it writes these adapters again.
        with tempfile.TemporaryDirectory() as scratch:
            editor.save_adapter(Path(scratch))
            files = {file.name: file.read_bytes() for file in Path(scratch).iterdir()}
        write_folder(self._path / "adapters" / f"{epoch:05}", files)
        write_folder(self.adapter, files)

        tensors = dict(weights)
        for name, weight in weights.items():
            tensors |= {f"{name}/{key}": value for key, value in optimiser.state.get(weight, {}).items()}
        self._state.epoch = epoch
        write_file(
            self._checkpoint, safetensors.torch.save(tensors, {"state": self._state.model_dump_json()})
        )

    def log(self, row: dict[str, float]) -> None:
        """The file is written whole, which drops the epochs of a killed run that no checkpoint kept."""
        self._state.log.append(row)
        if self._writes:
            write_file(self._path / "log.jsonl", "".join(json.dumps(row) + "\n" for row in self._state.log))

    def write_grid(self, name: str, groups: Sequence[EditGroup]) -> None:
        if self._writes:
            write_file(self._path / "samples" / f"{name}.jpg", grid(groups))

    def _read_state(self) -> _State:
        try:
            with safetensors.safe_open(self._checkpoint, "pt") as file:
                return _State.model_validate_json((file.metadata() or {}).get("state", ""))
        except (OSError, ValueError, safetensors.SafetensorError) as error:
            raise BadInput(f"{self._checkpoint} is broken, or was written by another version") from error


@contextmanager
def _claimed(path: Path) -> Iterator[None]:
    """Hold a folder against other runs, unless it has someone else's files where ours would go."""
    if not (path / _RECIPE).exists():
        for name in ("adapter", "adapters", "samples", "log.jsonl"):
            if (path / name).exists():
                raise BadInput(f"{path} holds {name} but is not a training run; choose another `out`")
    with lock_out(path / ".lock", busy=f"another run is writing to {path}"):
        remove_drafts(path)
        yield
