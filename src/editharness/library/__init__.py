"""Skills, tools and their weights: the value, and its folder of Markdown."""

from editharness.library.entries import Entry, Output, Skill, Tool
from editharness.library.folder import read_library, write_library
from editharness.library.library import FittedWith, Library, Mode, Weighing, Weight
from editharness.library.views import View

__all__ = [
    "Entry",
    "FittedWith",
    "Library",
    "Mode",
    "Output",
    "Skill",
    "Tool",
    "View",
    "Weighing",
    "Weight",
    "read_library",
    "write_library",
]
