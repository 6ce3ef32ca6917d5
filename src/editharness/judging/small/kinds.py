"""What each clause of an instruction asks for, by its likeness to examples in a multilingual embedding."""

import math
import re
import threading
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files

import numpy as np
import yaml
from cachetools import cached
from numpy.typing import NDArray

from editharness.instruments.embeddings import SENTENCES, embed_sentences, is_at_hand, revision
from editharness.models import Cache

KEEP = "keep"
"""The label of a clause that asks for no change: it protects the rest, or only gives context."""
_MOST_CLAUSES = 64
_PROTECTS = r"keep(?:ing)?|leav(?:e|ing)|preserv(?:e|ing)|maintain(?:ing)?|retain(?:ing)?|do not|don't"
# Each run of stops or spaces is tried from its start alone, or a long one would take seconds.
_SENTENCE_END = re.compile(r"(?<![.!?;])[.!?;]+(?:\s+|$)|[\n。！？；]+")  # noqa: RUF001
_CLAUSE_END = re.compile(
    rf",\s+(?:and |but |while )?|[，、]|(?<!\s)\s+(?:and|but|while)\s+(?=(?:{_PROTECTS})\b)"  # noqa: RUF001
    r"|(?<!\s)\s+(?=(?:keeping|leaving|preserving|without (?:chang|alter|affect|touch))\w*\b)",
    re.IGNORECASE,
)
_FEWEST_CHARACTERS = 14
_RIDGE, _CONFIDENCE = 0.2, 10
# Otherwise every task in flight would embed the examples for itself.
_ONE_AT_A_TIME = threading.Lock()


def clauses_of(instruction: str) -> list[str]:
    """A piece that is too short to mean much, as in a list of adjectives, stays with its neighbour."""
    clauses: list[str] = []
    for sentence in _SENTENCE_END.split(instruction):
        pieces: list[str] = []
        for piece in filter(None, map(str.strip, _CLAUSE_END.split(sentence))):
            is_scrap = pieces and min(len(piece.encode()), len(pieces[-1].encode())) < _FEWEST_CHARACTERS
            if is_scrap and not re.match(_PROTECTS, piece, re.IGNORECASE):
                pieces[-1] += f", {piece}"
            else:
                pieces.append(piece)
        clauses += pieces
    return clauses[:_MOST_CLAUSES] or [instruction]


def label_clauses(clauses: Sequence[str], store: Cache) -> list[dict[str, float]]:
    """For each clause, the probability of each label, by kernel ridge regression on the headings."""

    def compute() -> list[dict[str, float]]:
        headings = [heading.split() for heading in dict.fromkeys(_examples().values())]
        labels = sorted({label for heading in headings for label in heading})
        has_label = np.array([[label in heading for label in labels] for heading in headings])
        odds = np.exp(_CONFIDENCE * _likeness(clauses, store) @ _amounts(store))
        shares = odds / odds.sum(axis=1, keepdims=True) @ has_label
        return [dict(zip(labels, row, strict=True)) for row in shares.round(2).tolist()]

    with _ONE_AT_A_TIME:
        model = _knows_meaning() and revision(SENTENCES)
        return store.remember(Cache.key("kinds", model, _example_text(), clauses), compute)


@cached({}, key=lambda store: _knows_meaning())
def _amounts(store: Cache) -> NDArray[np.float64]:
    """How much a likeness to each example speaks for each heading."""
    examples = _examples()
    targets = [[own == heading for heading in dict.fromkeys(examples.values())] for own in examples.values()]
    likeness = _likeness(list(examples), store) + _RIDGE * np.eye(len(examples))
    return np.asarray(np.linalg.solve(likeness, np.array(targets, float)), np.float64)


@cached({}, key=lambda store: None)
def _embedded_examples(store: Cache) -> NDArray[np.float64]:
    return embed_sentences(list(_examples()), store)


def _knows_meaning() -> bool:
    return is_at_hand(SENTENCES, "Reading instructions by their meaning")


def _likeness(clauses: Sequence[str], store: Cache) -> NDArray[np.float64]:
    """To each example. The embedding tells what a clause is about, and its words what is to be done."""
    examples = list(_examples())
    meaning = embed_sentences(clauses, store) @ _embedded_examples(store).T if _knows_meaning() else 1
    own, theirs = ([_stems(text) for text in texts] for texts in (clauses, examples))
    wording = np.array([[len(a & b) / math.sqrt(len(a) * len(b) or 1) for b in theirs] for a in own])
    return np.asarray(np.exp(2 * (meaning - 1)) + wording / 2)


@lru_cache(2048)
def _stems(text: str) -> set[str]:
    """With the first word apart, since in a command that is the verb."""
    stems = [
        word[:5]
        for word in re.findall(r"[\u3040-\u9fff]|[^\W\d]+", text.lower())
        if word not in ("the", "a", "an")
    ]
    return {*stems, *(f"^{stem}" for stem in stems[:1])}


@cache
def _example_text() -> str:
    return (files(__package__) / "requests.yaml").read_text("utf-8")


@cache
def _examples() -> dict[str, str]:
    """Each clause with its heading."""
    return {text: heading for heading, texts in yaml.safe_load(_example_text()).items() for text in texts}
