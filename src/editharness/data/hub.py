"""Hugging Face data sets, from the hub or from a downloaded copy."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

from editharness.data.columns import Columns, listed
from editharness.data.formats.arrow import arrow_records, parquet_rows, parquet_schema
from editharness.data.tables import Row, Table, record_rows
from editharness.errors import BadInput

_SPLIT = re.compile(r"(train|test|val|dev).*?(?=-\d{5}|(-\d+)?\.parquet$)")


@dataclass(frozen=True)
class Published:
    """A public data set that is known by name. Each row is one task: none is merged with another."""

    hub_id: str
    split: str = ""
    config: str = ""
    columns: Columns = field(default_factory=Columns)
    preferred_first: bool = False


_VOTES = {"source": "source_image", "winner": "vote_type"}
PUBLISHED = {
    "editreward-data-100": Published(
        "AgPerry/EditReward-Data-100", columns=Columns.of(_VOTES | {"candidates": "left_image,right_image"})
    ),
    "editreward-bench": Published(
        "TIGER-Lab/EditReward-Bench",
        "train",
        columns=Columns.of(["source=source_image", "candidates=candidate_1,candidate_2", "ranking=ranking"]),
    ),
    "genai-bench": Published(
        "TIGER-Lab/GenAI-Bench",
        "test_v1",
        "image_edition",
        Columns.of(
            _VOTES | {"instruction": "instruct_prompt", "candidates": "left_output_image,right_output_image"}
        ),
    ),
    "editscore-bench": Published(
        "EditScore/EditReward-Bench",
        "train",
        columns=Columns.of(["source=input_image", "candidates=output_images"]),
        preferred_first=True,
    ),
}


def open_hub(name: str, config: str = "", split: str = "") -> Table:
    """Load through `datasets`, which takes a hub id or a folder."""
    import datasets

    local = Path(name).is_dir()
    try:
        if any(Path(name, marker).is_file() for marker in ("state.json", "dataset_dict.json")):
            loaded = datasets.load_from_disk(name)
        else:
            loaded = datasets.load_dataset(name, config or None, split=split or None)
    except Exception as error:  # Its errors for a wrong name, a lost connection or a bad file share no base.
        hint = "" if local else ". To use a downloaded copy, give its folder (NAME:FOLDER for a benchmark)"
        raise BadInput(f"cannot load the data set {name}: {str(error).strip()[:300]}{hint}") from error
    if isinstance(loaded, dict):
        chosen = [part for key, part in loaded.items() if split in ("", key)]
        if len(chosen) != 1:
            raise BadInput(f"choose a split by writing {name}@SPLIT. It has: {listed(map(str, loaded))}")
        loaded = chosen[0]
    cache = Path(datasets.config.HF_CACHE_HOME).absolute()
    files = tuple(path for path in Path(name).rglob("*") if path.is_file()) if local else ()
    return replace(open_dataset(loaded, name), base=Path(name), files=files, within=None if local else cache)


def open_dataset(dataset: Any, name: str) -> Table:
    def rows() -> Iterator[Row]:
        batches = dataset.with_format("arrow").iter(batch_size=64)
        return record_rows(arrow_records(batches, dataset.features.arrow_schema), name)

    return Table(name, rows, schema=lambda: dataset.features.arrow_schema)


def open_copy(folder: Path, config: str = "", split: str = "") -> Table:
    """A downloaded data set. Parquet is read where it lies, since `datasets` would first copy it."""
    every = sorted(p for p in folder.rglob("*.parquet") if not str(p.relative_to(folder)).startswith("."))
    if not every:
        return open_hub(str(folder), config, split)
    parts = {path: _part_of(path.relative_to(folder)) for path in every}
    files = every
    if len(set(parts.values())) > 1:
        files = [path for path in every if {config, split} - {""} <= set(parts[path])]
    elif split and parts[every[0]] and split not in parts[every[0]]:
        files = []
    if len({parts[path] for path in files}) != 1:
        offered = listed(sorted({"/".join(part) for part in parts.values()}))
        raise BadInput(f"choose one part by writing {folder}#CONFIG@SPLIT. It has: {offered}")

    def rows() -> Iterator[Row]:
        return chain.from_iterable(map(parquet_rows, files))

    return Table(str(folder), rows, folder, tuple(files), schema=lambda: parquet_schema(files))


def _part_of(path: Path) -> tuple[str, ...]:
    """The config and split that a file's path names, as in `image_edition/test_v1-00000-of-00002.parquet`."""
    split = _SPLIT.match(path.name)
    if split:
        return *path.parent.parts, split[0]
    return path.parent.parts if path.stem.isdigit() else ()
