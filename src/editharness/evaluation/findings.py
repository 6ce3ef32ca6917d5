"""How well each finding agrees with people by itself."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

import numpy as np
from pydantic import BaseModel

from editharness.data import Demo, source_groups
from editharness.judging.base import BASE
from editharness.judging.judgement import Finding, Judgement
from editharness.judging.labels import Labels
from editharness.judging.terms import BASE_TERMS, Key


class FindingWorth(BaseModel):
    entry: str
    name: str
    agreement: float | None
    """From -1 to 1, as evolution measures it. None when it tells no labelled edits apart."""
    edits: int
    """How many have this finding."""
    points: float
    """The mean size of its effect on their scores."""


def finding_worths(demos: Sequence[Demo], judgements: Sequence[Judgement]) -> list[FindingWorth]:
    """The findings that say most about people's labels come first."""
    scored: list[bool] = []
    found: dict[Key, dict[int, Finding]] = defaultdict(dict)
    for demo, judgement in zip(demos, judgements, strict=True):
        for place, findings in enumerate(judgement.findings, len(scored)):
            for finding in findings:
                found[finding.entry, finding.name][place] = finding
        scored += [index in judgement.places for index in range(len(demo.candidates))]

    given = [demo.scores for demo in demos]
    can_compare = len({score for scores in given for score in scores}) > 1
    labels = Labels.of(given, source_groups(demos)) if can_compare else None
    worths = []
    for (entry, name), by_edit in found.items():
        # A rule is listed only where it fires. Any other finding that is absent was never asked for.
        is_rule = entry == BASE and name in BASE_TERMS and BASE_TERMS[name].form == "severity"
        values = np.where(np.array(scored) & is_rule, 0.0, np.nan)
        values[list(by_edit)] = [finding.value for finding in by_edit.values()]
        agreement = labels.agreement(values) if labels else None
        points = fmean(abs(finding.effect) for finding in by_edit.values())
        worths.append(
            FindingWorth(entry=entry, name=name, agreement=agreement, edits=len(by_edit), points=points)
        )
    return sorted(worths, key=lambda worth: -abs(worth.agreement or 0))
