"""Files for the cases."""

import csv
import json

from PIL import Image

from benchmarks.speed.instant import RATE
from benchmarks.speed.material import THREE_CRITERIA, new_tasks
from benchmarks.wide.work import command
from editharness.library import Library, Skill, write_library
from editharness.support.files import write_file

USUAL, FOUR_K = (512, 512), (3840, 2160)


class Inputs:
    def __init__(self, folder, url):
        self.folder, self.url, self._count = folder, url, 0

    def new(self, suffix=""):
        self._count += 1
        return self.folder / f"new-{self._count}{suffix}"

    def models(self):
        remote = ["--judge", "openai:judge", "--judge-url", self.url, "--cache", self.new()]
        return [*remote, "--orchestrator", "openai:judge", "--orchestrator-url", self.url]

    def data(self, count, candidates=2, size=USUAL):
        file = self.folder / f"{count}-{candidates}-{size[0]}" / "data.jsonl"
        if not file.exists():
            file.parent.mkdir()
            rows = (
                {"instruction": task.instruction, "source": task.sources[0].path.name}
                | {"candidates": [each.path.name for each in task.candidates], "scores": [*range(candidates)]}
                for task in new_tasks(count, count, candidates, size, file.parent)
            )
            file.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        return file

    def one_task(self, candidates, size=USUAL):
        file = self.data(1, candidates, size)
        row = json.loads(file.read_text())
        images = [file.with_name(name) for name in (row["source"], *row["candidates"])]
        return ["--instruction", row["instruction"], "--source", *images]

    def library(self, entries):
        own = [{"name": f"skill-{n}", "body": f"Rule {n}.\n\n{THREE_CRITERIA.body}"} for n in range(entries)]
        fields = {"description": THREE_CRITERIA.description}
        write_library(Library(entries=[Skill(**each, **fields) for each in own]), at := self.new())
        return at

    def scores(self, count):
        out = self.folder / f"scores-{count}.jsonl"
        if not out.exists():
            command("score", "--data", self.data(count), "--out", out, *self.models())
        return out

    def table(self, suffix, count):
        import openpyxl
        import pyarrow.parquet

        header = ["instruction", "source", "image_a", "image_b", "winner"]
        rows = [[f"Edit {n}.", f"{n}.jpg", f"{n}a.jpg", f"{n}b.jpg", "AB"[n % 2]] for n in range(count)]
        records, file = [dict(zip(header, row, strict=True)) for row in rows], self.new(suffix)
        if suffix == ".parquet":
            pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), file)
        elif suffix == ".xlsx":
            book = openpyxl.Workbook()
            for row in [header, *rows]:
                book.active.append(row)
            book.save(file)
        elif suffix == ".csv":
            with file.open("w", newline="") as text:
                csv.writer(text).writerows([header, *rows])
        else:
            file.write_text(json.dumps(records) if suffix == ".json" else "\n".join(map(json.dumps, records)))
        return file

    def authors_library(self, entries):
        folder, names = self.new(), [f"skill_{n}" for n in range(entries)]
        for name in names:
            write_file(
                folder / "skills" / name / "SKILL.md", f"---\nname: {name}\n---\n{THREE_CRITERIA.body}"
            )
        write_file(folder / "registry.json", json.dumps({name: {"type": "skill"} for name in names}))
        return folder

    def rows(self, count):
        file = self.data(count)
        return file.parent, list(map(json.loads, file.read_text().splitlines()))

    def imgedit(self, count):
        """The command's arguments, with the edits already made."""
        (images, rows), items, prompts, edits = self.rows(count), self.new(), self.new(), self.new()
        edits.mkdir()
        for key, row in enumerate(rows):
            Image.open(images / row["candidates"][0]).save(edits / f"{key}.png", compress_level=1)
        listed = ({"id": row["source"], "prompt": row["instruction"], "edit_type": "adjust"} for row in rows)
        items.write_text(json.dumps(dict(enumerate(listed))))
        prompts.write_text(json.dumps({"adjust": f"{RATE} <edit_prompt>"}))
        return [items, "--images", images, "--prompts", prompts, "--edits", edits]

    def training(self, prompts):
        """One epoch of a tiny editor with random weights."""
        from benchmarks import small_editor

        small_editor.build().save_pretrained(editor := self.new())
        (file := self.new(".toml")).write_text(
            f'''data = "{self.data(100)}"
            out = "{self.new()}"
            epochs = 1
            editor = {{ model = "{editor}", instruction_tokens = 4 }}
            reward = {{ judge = "openai:judge", judge_url = ["{self.url}"] }}
            sampling = {{ resolution = 64, steps = 4 }}
            grpo = {{ prompts_per_epoch = {prompts}, group_size = 8 }}'''
        )
        return file
