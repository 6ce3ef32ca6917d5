from editharness import open_model
from editharness.evolution.proposers.turns import orchestrators_turn
from editharness.judging.harness import open_models
from tests.fakes import FakeModel
from tests.models.local.builds import build


def is_loaded(model):
    return "engine" in vars(model)


def test_two_models_on_the_cpu_are_never_loaded_together(tmp_path):
    build("qwen3_vl", tmp_path)
    judge, orchestrator = (open_model(f"local:{tmp_path}", device="cpu") for _ in range(2))
    assert judge.engine
    with orchestrators_turn(open_models(judge, orchestrator, False, 64)):
        assert not is_loaded(judge)
        assert orchestrator.engine
    assert not is_loaded(orchestrator)


def test_the_judge_stays_for_an_orchestrator_that_takes_no_memory_of_its_own(tmp_path):
    build("qwen3_vl", tmp_path)
    judge = open_model(f"local:{tmp_path}", device="cpu")
    engine = judge.engine
    for orchestrator in (FakeModel(), judge):
        with orchestrators_turn(open_models(judge, orchestrator, False, 64)):
            pass
    assert judge.engine is engine
