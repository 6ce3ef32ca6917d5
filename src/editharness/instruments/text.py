"""Lettering, read by OCR: what survived, what appeared, and whether what was asked for is there."""

import math
import re
import threading
import unicodedata
from difflib import SequenceMatcher
from functools import cache
from importlib.metadata import version
from typing import Any, ClassVar

import numpy as np

from editharness.data import Edit, Picture
from editharness.instruments.instrument import Instrument, Measure, Parameters, Reading
from editharness.instruments.loaded import kept_loaded
from editharness.instruments.pixels import closest_source, working_size
from editharness.models import Cache

_READING_SIDE = 1024
_DETECTION_SIDE = 640
# A word counts as lost or added only when one image shows it surely and the other not even doubtfully.
_SURE = 0.9
_SHORTEST_WORD = 2
_QUOTED = re.compile(r"""["“«]([^"“”«»]+)["”»]|(?<!\w)['‘]((?:[^'‘’]|(?<=\w)['’](?=\w))+)['’](?!\w)""")  # noqa: RUF001
# A clause that asks to keep something, unless the word opens a quotation: write "Keep out".
_KEEPS = re.compile(r"(?<![\"'“‘«])\b(keep|keeping|leave|leaving|preserve|preserving)\b[^,;.]*", re.I)  # noqa: RUF001
_REWRITES = re.compile(
    r"\b(remove|erase|delete|replace|change|rewrite|translate)\b( \w+){0,3}? "
    r"(text|lettering|writing|words?|caption|watermark|label|sign)\b",
    re.IGNORECASE,
)
_LOCK = threading.Lock()


class Text(Instrument[Parameters]):
    summary = (
        "Reads the lettering on signs and labels with OCR: whether the source's words are still spelt "
        "the same, whether words were added, and whether the words that the instruction quotes appear."
    )
    measures: ClassVar = {
        "kept": Measure("share of the source's words that are still intact", 0.8, 0.3, direction=1),
        "added": Measure("words that nobody asked for, in doublings", 0.1, 0.6, direction=-1),
        "requested": Measure("match to the words that the instruction quotes", 0.6, 0.4, direction=1),
    }

    def measure(self, edit: Edit, parameters: Parameters) -> dict[str, Reading]:
        old_words = self._words(closest_source(edit), _SURE)
        old = "".join(word for source in edit.sources for word in self._words(source))
        new_words, request = self._words(edit.candidate), _KEEPS.sub("", edit.instruction)
        # Compared without spaces, which OCR places unreliably.
        new, quotes = "".join(new_words), ["".join(_split(a or b)) for a, b in _QUOTED.findall(request)]

        allowed = f"{old} {''.join(_split(edit.instruction))}"
        added = [word for word in _long(self._words(edit.candidate, _SURE)) if word not in allowed]
        readings = {"added": Reading(math.log2(1 + len(added)), _listing("new words", added))}

        # Words that the instruction quotes, other than to keep them, are the ones that it would change.
        to_keep = [word for word in _long(old_words) if not any(word in quote for quote in quotes)]
        named = len(to_keep) < len(_long(old_words))
        if to_keep and (named or not _REWRITES.search(request)):
            lost = [word for word in to_keep if word not in new]
            readings["kept"] = Reading(1 - len(lost) / len(to_keep), _listing("lost or misspelt", lost))
        if wanted := [quote for quote in quotes if quote and quote not in old]:
            match = float(np.mean([_match(quote, new) for quote in wanted]))
            readings["requested"] = Reading(match, _listing("it reads", new_words))
        return readings

    def _words(self, picture: Picture, confidence: float = 0) -> list[str]:
        key = Cache.key("lettering", self.version, _engine_version(), picture)
        lines = self.cache.remember(key, lambda: _read(picture))
        return [word for line, sureness in lines if sureness >= confidence for word in _split(line)]


def _split(text: str) -> list[str]:
    return re.findall(r"\w+", unicodedata.normalize("NFKC", text).upper())


def _long(words: list[str]) -> list[str]:
    """Textures are often read as a lone letter."""
    return [word for word in words if len(word) >= _SHORTEST_WORD]


def _listing(label: str, words: list[str]) -> str:
    return f"{label}: {' '.join(words)[:80] or 'none'}"


def _match(wanted: str, seen: str) -> float:
    """1 for the exact letters. A misspelling gets at most half, by its longest right stretch."""
    if wanted in seen:
        return 1
    return SequenceMatcher(None, wanted, seen, autojunk=False).find_longest_match().size / len(wanted) / 2


def _read(picture: Picture) -> list[tuple[str, float]]:
    image = picture.pixels().resize(working_size(picture, _READING_SIDE))
    with _LOCK:
        found = _engine()(image)
    lines = getattr(found, "txts", None)
    return list(zip(lines, map(float, found.scores), strict=True)) if lines else []


@cache
def _engine_version() -> str:
    return version("rapidocr")


@kept_loaded
def _engine() -> Any:
    from rapidocr import RapidOCR

    # By default it enlarges every image, and spends a third model on lines that are upside down.
    return RapidOCR(
        params={
            "Global.log_level": "critical",
            "Global.use_cls": False,
            "Det.limit_type": "max",
            "Det.limit_side_len": _DETECTION_SIDE,
            "EngineConfig.onnxruntime.intra_op_num_threads": 2,
            "EngineConfig.onnxruntime.inter_op_num_threads": 1,
        }
    )
