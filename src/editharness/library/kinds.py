"""The words in which an entry speaks of the edit at hand."""

import re
from typing import Literal, TypeAlias, get_args

Kind: TypeAlias = Literal["local", "tone", "restore", "frame", "redraw", "none"]
KINDS: tuple[Kind, ...] = get_args(Kind)
PLACEHOLDER = re.compile(r"\{(before|after)\}")
