from editharness.data import Picture
from editharness.evolution import PRESETS, Settings
from editharness.evolution.splits import split_demos
from tests.evolution.scripted import quick_run, scripted, skill, taste_demos
from tests.fakes import FakeModel, quality_of


def reasoning_judge(tool_reply=None):
    """It ties everything until a rubric tells it about the corner."""

    def reply(request):
        fields = [field.alias or name for name, field in request.schema.model_fields.items()]
        taught = "warm corner" in request.parts[-1]
        pictures = [part for part in request.parts if isinstance(part, Picture)]
        if "tool" in fields:
            tool = "no tool" if "Result of" in request.parts[-1] else "close-look"
            return {
                "doubt": "",
                "tool": tool,
                "images": ["original"],
                "region": "whole",
                "question": "What colour?",
            }
        if "score" in fields:
            return {"explanation": "", "score": 1 + round(4 * quality_of(pictures)) if taught else 3}
        if "better" in fields:
            better = "A" if quality_of(pictures[:2]) > quality_of(pictures) else "B"
            return dict.fromkeys(fields, 2) | {"explanation": "", "better": better if taught else "tie"}
        return tool_reply if tool_reply and fields == ["corner"] else dict.fromkeys(fields, "seen")

    return FakeModel(reply=reply)


def changing(*replies):
    """It gives these replies in turn, or else the usual one and then an idle skill."""
    left = iter(replies or [{}, {"write": [skill("idle", ["Is it tidy?"], rubric="Be tidy.")]}])

    def reply(request):
        return scripted(**next(left) if "write" in request.schema.model_fields else {})(request)

    return FakeModel(reply=reply, sees=False)


def preset(name, **changes):
    return PRESETS[name].model_copy(update={"rounds": 2} | changes)


def test_paper_accepts_changes_together_and_only_on_a_strict_rise(tmp_path):
    judge = reasoning_judge()
    run = quick_run(tmp_path / "run", judge=judge, orchestrator=changing(), settings=preset("paper"))

    [first], second = run.rounds[1].trials, run.rounds[2].trials[-1]
    assert [str(change) for change in first.changes] == ["add skill warm-corner", "add tool close-look"]
    assert (first.accepted, first.accuracy, second.accepted, second.accuracy) == (True, 1, False, 1)
    library = run.library
    assert (library.mode, library.base, library.router) == ("reasoned", False, "orchestrator")
    assert library.weighing.weights == {}
    assert judge.questions == []


def test_the_papers_library_grows_and_then_shrinks(tmp_path):
    def distracted(request):
        """Each needless rubric costs it the demos of one more source."""
        muddled = (
            request.parts[-1].count("Rubric: clutter") > request.parts[1].pixels().getpixel((30, 30))[0] % 4
        )
        return (
            {"explanation": "", "score": 3}
            if muddled and "score" in request.schema.model_fields
            else plain(request)
        )

    plain = reasoning_judge().reply
    clutter = [skill(f"clutter-{n}", ["Is it tidy?"], rubric="Be tidy.") for n in range(2)]
    orchestrator = changing(
        {"write": [skill(), *clutter]}, {"write": [], "delete": ["clutter-0", "clutter-1"]}
    )
    run = quick_run(
        tmp_path / "run",
        judge=FakeModel(reply=distracted),
        orchestrator=orchestrator,
        settings=preset("paper"),
    )
    assert [round.skills for round in run.rounds] == [0, 3, 1]
    assert 0 == run.rounds[0].accuracy < run.rounds[1].accuracy < run.rounds[2].accuracy == 1


def test_released_gates_skills_then_tools_tolerates_and_keeps_the_best(tmp_path):
    run = quick_run(
        tmp_path / "run",
        taste_demos(range(5), 2),
        judge=reasoning_judge(),
        settings=preset("released", rounds=1),
    )
    skill, tool = run.rounds[1].trials
    assert (skill.changes[0].kind, tool.changes[0].kind) == ("skill", "tool")
    assert skill.accepted and tool.accepted
    assert (run.rounds[1].incumbent, run.library.hash) == (tool.version, skill.version)


def test_released_rewrites_a_broken_tool_twice(tmp_path):
    orchestrator = FakeModel(reply=scripted(), sees=False)
    judge = reasoning_judge(tool_reply="gibberish")
    settings = preset("released", rounds=1)
    run = quick_run(
        tmp_path / "run", taste_demos(range(5), 2), judge=judge, orchestrator=orchestrator, settings=settings
    )
    assert sum("Its fault" in request.parts[-1] for request in orchestrator.requests) == 2
    assert "no valid output" in run.rounds[1].trials[0].reason
    assert run.library.tools == []


def test_released_prunes_by_leaving_one_out(tmp_path):
    settings = preset("released", rounds=1, prune_every=1)
    run = quick_run(tmp_path / "run", taste_demos(range(5), 2), judge=reasoning_judge(), settings=settings)
    assert [str(t.changes[0]) for t in run.rounds[1].trials if t.by == "pruner"] == ["delete tool close-look"]


def test_the_presets_split_once_by_row():
    sources = [index // 10 for index in range(100)]
    for name, training in (("paper", 70), ("arxiv", 60), ("released", 60)):
        split = split_demos(sources, PRESETS[name], 1)
        assert (len(split.training), split) == (training, split_demos(sources, PRESETS[name], 2))
    assert split.training == list(range(60))


def test_the_default_split_keeps_sources_whole_and_rotates():

    sources = [index // 10 for index in range(100)]
    held = [{sources[i] for i in split_demos(sources, Settings(), round).validation} for round in range(4)]
    assert all(len(each) == 3 for each in held)
    assert set().union(*held) == set(range(10))
