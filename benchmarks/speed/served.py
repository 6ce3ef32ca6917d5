"""The rows against rewardharness."""

import json
import os
import tempfile
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

from benchmarks.generated import mixed_instructions, write_split
from benchmarks.servers import llama_server, transformers_serve
from benchmarks.speed import authors, instant
from benchmarks.speed.material import instant_server, new_tasks
from benchmarks.timing import seconds, seconds_to_score
from editharness import Harness, Library, Settings, evolve, open_model, read_demos
from editharness.events import ignore
from editharness.evolution.evaluator import Evaluator
from editharness.evolution.scorer import DemoScorer
from editharness.judging.harness import open_models
from editharness.judging.models import REPLY_TOKENS
from editharness.judging.reading import QUIZ
from editharness.library.importing import import_library
from editharness.models import EMBEDDED_JUDGE, Request
from tests.loopback import Loopback

MODEL = EMBEDDED_JUDGE.removeprefix("local:")
# A round of theirs judges 60 training pairs in both orders, and 40 validation pairs twice.
CALLS_A_ROUND, CALLS_TIMED = 200, 12
# What hosted APIs bill for a 512-pixel image lies between 255 and 350 tokens.
IMAGE_TOKENS = 300


def _against(ours, theirs):
    return (
        f"{ours:.1f} s against {theirs['seconds']:.1f} s, {theirs['seconds'] / ours:.1f} times as fast; "
        f"they read {theirs['readable']} of {theirs['pairs']} replies"
    )


def _theirs(server, tasks):
    # A server may load its model at the first request.
    open_model(server.judge, urls=[server.url], cache=False).generate([Request(("Hello",), max_tokens=2)])
    return authors.compare(tasks, server.url, model=server.judge.removeprefix("openai:"))


def behind_transformers_serve(seed):
    with tempfile.TemporaryDirectory() as folder:
        tasks = list(new_tasks(seed, 2, 4, folder=Path(folder)))
        harness = Harness(cache=Path(folder, "cache"))
        ours = seconds_to_score(harness, tasks)
        with transformers_serve(MODEL, harness.judge.profile.number_type) as server:
            return _against(ours, _theirs(server, tasks[1:]))


def through_llama_server(seed):
    """Each side gets a new server, so that neither finds the other's prefixes."""
    with tempfile.TemporaryDirectory() as folder:
        [task] = new_tasks(seed, 1, 4, folder=Path(folder))
        with llama_server(MODEL) as server:
            harness = Harness(judge=open_model(server.judge, urls=[server.url], cache=False), cache=False)
            # This loads the reader and quizzes the judge. An untouched source is shown to no model.
            harness.score(task.instruction, task.sources, task.sources)
            judgements = []
            ours = seconds(lambda: judgements.extend(harness.score_batch([task])))
            assert not judgements[0].error, judgements[0].error
        with llama_server(MODEL) as server:
            return _against(ours, _theirs(server, [task]))


def evolution_round(seed):
    """Their calls are alike and nothing is cached, so a sample of them is timed, with their library empty."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_split(mixed_instructions(seed), folder)
        demos, settings = (
            read_demos(folder / "demos.jsonl"),
            Settings(rounds=2, resting_rounds=0, instruments=False, audited_tasks=0),
        )
        judge = open_model(EMBEDDED_JUDGE)
        last = evolve(demos, folder / "run", settings=settings, judge=judge, cache=folder / "cache").rounds[2]
        with transformers_serve(MODEL, judge.profile.number_type) as server:
            theirs = _theirs(server, demos[:: len(demos) // CALLS_TIMED][:CALLS_TIMED])
    whole = theirs | {"seconds": theirs["seconds"] * CALLS_A_ROUND / CALLS_TIMED}
    return (
        f"the judge's time in round 2 on {len(demos)} demos: {_against(last.usage['judge'].seconds, whole)}. "
        f"Theirs is scaled from {CALLS_TIMED} calls to {CALLS_A_ROUND}. Our round took {last.seconds:.0f} s"
    )


def client_throughput(seed, count=150):
    with tempfile.TemporaryDirectory() as folder, instant_server() as url:
        tasks = list(new_tasks(seed, count + 1, 2, folder=Path(folder)))
        judge = open_model("openai:judge", urls=[url], cache=False)
        ours = seconds_to_score(Harness(judge=judge, cache=Path(folder, "cache")), tasks)
        theirs = authors.compare(tasks[1:], url, at_once=128)
    rates = f"{count / ours:.1f} pairs a second against {count / theirs['seconds']:.1f}"
    return f"{rates}: {_against(ours, theirs)}"


@cache
def _tokenizer():
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(MODEL)


def _count(text):
    return len(_tokenizer().encode(text))


def _billed(seen):
    contents = [message["content"] for message in seen.body["messages"]]
    parts = [part for each in contents for part in ([{"text": each}] if isinstance(each, str) else each)]
    answer = instant.reply(seen)
    # A schema is billed as input too.
    other = [answer if isinstance(answer, str) else json.dumps(answer), json.dumps(seen.schema or "")]
    return sum(_count(p["text"]) if "text" in p else IMAGE_TOKENS for p in parts) + sum(map(_count, other))


@contextmanager
def _hosted():
    """With a price, a server counts as hosted, and is asked as a hosted API would be."""
    os.environ["EDITHARNESS_PRICES"] = '{"openai:judge": [1, 1]}'
    with Loopback(reply=_reply_as_a_capable_judge) as server:
        yield server


def _reply_as_a_capable_judge(seen):
    if all(question in seen.text for question in QUIZ):
        return {f"q{number}": 100 * is_right for number, is_right in enumerate(QUIZ.values(), 1)}
    return instant.reply(seen)


def _their_bill(server, tasks):
    """Tokens and requests, with their shipped library and every entry routed. Their judge calls no tool."""
    server.seen.clear()
    routing = authors.compare(tasks, server.url, library=authors.shipped_library())["prompts"]
    return sum(map(_billed, server.seen)) + sum(map(_count, routing)), len(server.seen) + len(routing)


def _their_library():
    return import_library(authors.shipped_library()).replace(mode="direct", router="judge", base=True)


def billed_tokens(seed):
    with tempfile.TemporaryDirectory() as folder, _hosted() as server:
        first, task = new_tasks(seed, 2, 4, folder=Path(folder))
        harness = Harness(_their_library(), judge=server.model(), cache=False)
        # What is asked once of a new judge is not part of a ranking.
        harness.score_batch([replace(first, instruction="Make it lighter.")])
        server.seen.clear()
        [judgement] = harness.score_batch([task])
        assert not judgement.error, judgement.error
        ours, requests = sum(map(_billed, server.seen)), len(server.seen)
        theirs, their_requests = _their_bill(server, [task])
    return (
        f"{ours:,} tokens in {requests} requests against {theirs:,} in {their_requests}, "
        f"{ours / theirs:.2f} as many"
    )


def billed_round(seed):
    """The judge's tokens in a round on 100 pairs, in which their shipped skills are proposed."""
    with tempfile.TemporaryDirectory() as scratch, _hosted() as server:
        write_split(mixed_instructions(seed), folder := Path(scratch))
        demos = read_demos(folder / "demos.jsonl")
        scorer = DemoScorer(demos, open_models(server.model(), server.model(), False, REPLY_TOKENS), ignore)
        evaluator = Evaluator(scorer, Settings(), Library())
        incumbent = evaluator.assess(Library())
        server.seen.clear()
        skills = [skill.model_copy(update={"requires": ()}) for skill in _their_library().skills]
        evaluator.compare(incumbent, [Library(entries=skills)], [])
        ours, requests = sum(map(_billed, server.seen)), len(server.seen)
        theirs = _their_bill(server, demos[:CALLS_TIMED])[0] * CALLS_A_ROUND // CALLS_TIMED
    return f"{ours:,} tokens in {requests} requests against {theirs:,}, {ours / theirs:.2f} as many"
