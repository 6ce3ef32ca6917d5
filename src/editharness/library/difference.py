"""What changed between two libraries."""

from difflib import unified_diff

from editharness.library.folder import VECTOR, library_files
from editharness.library.library import Library


def difference(old: Library, new: Library) -> list[str]:
    """A unified diff of their files. It is empty when they are the same."""
    before, after = library_files(old), library_files(new)
    lines: list[str] = []
    for path in sorted(before | after, reverse=True):
        if path.endswith(VECTOR) and before.get(path) != after.get(path):
            fate = "removed" if path not in after else "refitted" if path in before else "added"
            lines.append(f"{path} was {fate}")
            continue
        texts = before.get(path, "").splitlines(), after.get(path, "").splitlines()
        lines += unified_diff(*texts, f"{old.hash}/{path}", f"{new.hash}/{path}", lineterm="")
    return lines
