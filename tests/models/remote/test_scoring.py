"""Each provider as a judge, through the whole scoring path."""

from typing import get_args

import pytest

from editharness import Harness
from editharness.errors import BadInput
from editharness.library import Mode
from tests.fakes import marked, photo
from tests.loopback import Status


def score(harness):
    source = photo()
    return harness.score("Paint the corner.", source, [marked(source, 0.1), marked(source, 0.9)])


@pytest.mark.parametrize("mode", get_args(Mode))
def test_every_mode_scores(server, name, mode):
    judgement = score(Harness(judge=server.model(name), mode=mode))
    assert judgement.error is None and judgement.ranking == [[1], [0]]


@pytest.mark.parametrize("fault", ["refusal", "empty", Status(500)], ids=str)
def test_a_failure_leaves_only_its_candidate_unscored_until_it_passes(server, name, fault):
    harness = Harness(judge=server.model(name))
    server.fault = lambda seen: fault if seen.images and seen.quality < 0.5 else None
    failed = score(harness)
    assert failed.scores[0] is None and failed.ranking == [[1]] and "candidate 0" in failed.error
    server.fault = lambda seen: None
    server.seen.clear()
    assert score(harness).ranking == [[1], [0]]
    assert all(seen.quality < 0.5 for seen in server.seen)


def test_a_wrong_key_is_raised_and_not_reported_as_unscored(server, name):
    server.key = "another"
    with pytest.raises(BadInput, match="refused the key"):
        score(Harness(judge=server.model(name)))
