"""The schema of scores in Parquet. It follows from the input's, so that scored shards load together."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

from editharness.data import Data, Task
from editharness.data.formats.arrow import class_names, features_of
from editharness.data.formats.arrow_types import inferred_schema, model_fields
from editharness.data.merging import PerCandidate
from editharness.data.roles import REQUIRED_ROLES
from editharness.data.rows import RowReader
from editharness.evaluation.records import HASHES, Keep, OutputRow, carried_name
from editharness.judging.judgement import Judgement

_IMAGE = {"_type": "Image"}


@dataclass
class ImageShapes:
    """What the tasks showed, which a table of text does not state."""

    embedded: set[str] = field(default_factory=set)
    several_sources: bool = False

    def add(self, task: Task) -> None:
        self.several_sources |= len(task.sources) > 1
        for role, pictures in (("source", task.sources), ("candidates", task.candidates)):
            if not all(picture.path for picture in pictures):
                self.embedded.add(role)


class ParquetLayout:
    """A column keeps the input's type. What does not fit in it goes to `input_rows`."""

    def __init__(self, data: Data, keep: Keep, shapes: ImageShapes) -> None:
        import pyarrow as pa

        cells = (row.own_cells for row in data.rows())
        self._input = data.table.schema() if data.table.schema else inferred_schema(cells)
        self._roles = RowReader(data, labels=False).roles(data.survey.first)
        self._classes = class_names(self._input)
        types, features = self._own_columns(keep, shapes)
        self._names: dict[str, str] = {}
        stated = features_of(self._input)
        for column in filter(self._comes_back, self._input):
            name = carried_name(column.name, {*types, "input_rows"}, self._input.names)
            self._names[column.name], types[name] = name, column.type
            features |= {name: stated[column.name]} if column.name in stated else {}
        every = pa.struct([column.with_nullable(True) for column in self._input] or {"none": pa.string()})
        types["input_rows"] = pa.list_(pa.struct({"candidate": pa.int64(), "cells": every}))
        self.schema = pa.schema(types, {"huggingface": json.dumps({"info": {"features": features}})})

    def record(self, output: OutputRow) -> dict[str, Any]:
        record = dict(output.own)
        rows: dict[int, dict[str, Any]] = {}
        for name, cell in output.columns.items():
            kept = self._kept_rows(name, cell, output)
            values = [value for _, value in kept]
            if name in self._names and values.count(values[0]) == len(values):
                record[self._names[name]] = values[0]
            elif isinstance(cell, PerCandidate):
                for number, (candidate, value) in enumerate(kept):
                    rows.setdefault(number, {"cells": {}})["candidate"] = candidate
                    rows[number]["cells"][name] = value
            else:
                rows.setdefault(0, {"cells": {}})["cells"][name] = values[0]
        return record | {"input_rows": list(rows.values()) or None}

    def _kept_rows(self, name: str, cell: Any, output: OutputRow) -> list[tuple[int, Any]]:
        """The value in each row of a written candidate, with that candidate's place in the output."""
        rows = list(cell.rows) if isinstance(cell, PerCandidate) else [(0, cell)]
        if isinstance(cell, PerCandidate) and output.kept is not None:
            rows = [(output.kept.index(place), value) for place, value in rows if place in output.kept]
        if names := self._classes.get(name):
            rows = [(place, None if value is None else names.index(value)) for place, value in rows]
        return rows

    def _comes_back(self, column: Any) -> bool:
        """Whether it needs a column beside the output's own."""
        if any(column.name in self._roles[role] for role in REQUIRED_ROLES):
            return False
        if self._roles.get(column.name) != (column.name,):
            return True
        return column.name != "editors" and "string" not in str(column.type)

    def _own_columns(self, keep: Keep, shapes: ImageShapes) -> tuple[dict[str, Any], dict[str, Any]]:
        """Their types, and the features that tell `datasets` which hold images."""
        import pyarrow as pa

        def stated(role: str) -> str:
            return " ".join(str(column.type) for column in self._input if column.name in self._roles[role])

        def add_images(name: str, role: str, several: bool) -> None:
            embedded = role in shapes.embedded or "binary" in stated(role)
            image = pa.struct({"bytes": pa.binary(), "path": pa.string()}) if embedded else pa.string()
            types[name] = pa.list_(image) if several else image
            if embedded:
                features[name] = [_IMAGE] if several else _IMAGE

        types: dict[str, Any] = dict.fromkeys(("id", "instruction"), pa.string())
        features: dict[str, Any] = {}
        several = shapes.several_sources or len(self._roles["source"]) > 1 or "list<" in stated("source")
        add_images("source", "source", several)
        types["group"] = pa.string()
        if keep.pairs:
            for side in ("chosen", "rejected"):
                add_images(side, "candidates", several=False)
                types |= {f"{side}_score": pa.float64(), f"{side}_editor": pa.string()}
            return types | {"library": pa.string()}, features
        add_images("candidates", "candidates", several=True)
        types |= dict.fromkeys((HASHES, "editors"), pa.list_(pa.string())) | model_fields(Judgement)
        return types | ({} if keep.is_everything else {"kept": pa.list_(pa.int64())}), features


def with_rows_folded(record: Mapping[str, Any]) -> dict[str, Any]:
    """A row of scores with each column that went to `input_rows` as a list, as JSON Lines has it."""
    folded = dict(record)
    rows: Any = record.get("input_rows")
    is_ours = isinstance(rows, list) and all(isinstance(row, dict) and "cells" in row for row in rows)
    if is_ours and len(rows) > 1:
        for name in rows[0]["cells"]:
            values = [(row.get("candidate") or 0, row["cells"][name]) for row in rows]
            if any(value is not None for _, value in values):
                values.sort(key=itemgetter(0))
                folded[carried_name(name, (), rows[0]["cells"])] = PerCandidate(values)
    return folded
