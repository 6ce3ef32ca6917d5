"""What changed between two libraries."""

from difflib import unified_diff

from editharness.library.folder import library_files
from editharness.library.library import Library


def difference(old: Library, new: Library) -> list[str]:
    """A unified diff of their files. It is empty when they are the same."""
    before, after = library_files(old), library_files(new)
    lines: list[str] = []
    for path in sorted(before | after, reverse=True):
        if path.endswith("vector.json") and before.get(path) != after.get(path):
            lines.append(
                f"{path} was {'refitted' if path in before and path in after else 'added' if path in after else 'removed'}"
            )
            continue
        texts = before.get(path, "").splitlines(), after.get(path, "").splitlines()
        lines += unified_diff(*texts, f"{old.hash}/{path}", f"{new.hash}/{path}", lineterm="")
    return lines
