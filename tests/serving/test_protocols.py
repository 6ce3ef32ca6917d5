import pytest
from hypothesis import given
from hypothesis import strategies as st

from editharness.errors import BudgetSpent
from tests.fakes import FakeModel, marked, photo
from tests.serving.running import INSTRUCTION, b64, harness_of, in_process, post, serving, task_body
from tests.serving.trainers import expected, flow_factory_body, unirl_items

LIBRARY = harness_of().library.hash


@pytest.fixture(scope="module")
def client():
    with serving() as client:
        yield client


def test_judgements_are_those_of_a_harness_in_process(client):
    response = post(client, task_body(0.2, 0.9, id="a"), task_body(0.5, seed=1, id=7))
    first, second = response.json()["judgements"]
    assert (first["id"], first["scores"], first["ranking"]) == ("a", in_process(0.2, 0.9), [[1], [0]])
    assert (second["id"], second["scores"]) == ("7", in_process(0.5, seed=1))
    assert first["findings"][0]
    assert (
        response.json()["library"] == first["library"] == response.headers["EditHarness-Library"] == LIBRARY
    )


def test_a_path_a_url_or_a_broken_file_fails_only_its_candidate(client, tmp_path):
    marked(photo(), 1).save(path := tmp_path / "edit.png")
    task = task_body(0.9)
    task["candidates"] += [str(path), path.as_uri(), f"{client.base_url}/health", b64(photo())[:400], "é"]
    (judgement,) = post(client, task).json()["judgements"]
    assert judgement["scores"] == [*in_process(0.9), None, None, None, None, None]
    assert "candidate 1" in judgement["error"]


def test_a_wrong_task_fails_alone(client):
    tasks = task_body(0.5, instruction=" "), task_body(0.5, source="AAAA"), task_body(0.5)
    empty, broken, sound = post(client, *tasks).json()["judgements"]
    assert (empty["scores"], empty["error"]) == ([None], "the instruction is empty")
    assert broken["scores"] == [None] and "source 0" in broken["error"]
    assert sound["scores"] == in_process(0.5)


def test_a_wrong_body_is_explained_without_repeating_its_images(client):
    response = post(client, {"instruction": INSTRUCTION, "source": b64(photo())})
    assert response.status_code == 422
    assert response.json() == {"error": "body.tasks.0.candidates: Field required"}


@pytest.mark.parametrize("path", ["/v1/score", "/compute", "/score"])
@pytest.mark.parametrize("content", [b"\x80\x04K\x01.", b"[" * 100_000, b"{", b""], ids=range(4))
@pytest.mark.parametrize("kind", ["application/json", "application/octet-stream"])
def test_what_is_not_json_is_refused(client, path, content, kind):
    response = client.post(path, content=content, headers={"Content-Type": kind})
    assert response.status_code in (400, 422) and response.json()["error"]


def test_half_a_surrogate_pair_does_not_break_the_answer(client):
    body = '{"tasks": [{"id": "\\ud800", "instruction": "\\ud800", "source": "", "candidates": [""]}]}'
    response = client.post("/v1/score", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code == 422


KEYS = st.sampled_from(
    [
        "tasks",
        "instruction",
        "source",
        "candidates",
        "prompt",
        "image",
        "condition_images",
        "requests",
        "history",
        "text",
        "image_b64",
        "required_rewards",
    ]
)
VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner),
)


@given(st.sampled_from(["/v1/score", "/compute", "/score"]), st.dictionaries(KEYS, VALUES))
def test_no_json_is_a_server_error(client, path, body):
    assert client.post(path, json=body).status_code in (200, 422)


def test_flow_factory_gets_a_reward_for_each_image_in_order(client):
    assert client.post("/compute", json=flow_factory_body()).json() == {"rewards": expected()}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"condition_images": None}, "required_fields"),
        ({"condition_images": [[], [], []]}, "required_fields"),
        ({"image": None, "video": [["AAAA"]]}, "no video"),
        ({"prompt": ["one"]}, "equally long"),
        ({"prompt": ["a", "", "c"]}, "item 1: the instruction is empty"),
        ({"image": [b64(photo()), b64(photo()), "AAAA"]}, "image 2"),
    ],
)
def test_flow_factory_is_told_its_mistake_where_its_client_shows_it(client, fields, cause):
    response = client.post("/compute", json=flow_factory_body(**fields))
    assert response.status_code == 200
    assert response.json().keys() == {"error"} and cause in response.json()["error"]


def test_unirl_finds_our_name_and_one_metric_for_each_item(client):
    health = client.get("/health").json()
    assert (health["status"], health["rewards"]["editharness"]) == ("ok", ["ready"])
    answer = client.post("/score", json={"requests": unirl_items()}).json()
    assert answer["results"] == [{"editharness": {"score": score}} for score in expected()]
    assert answer["errors"] == [{}, {}, {}]


def test_a_failed_unirl_item_keeps_its_place(client):
    broken, alone, sound = unirl_items()
    broken["history"][1]["image_b64"] = "AAAA"
    del alone["history"][0]
    other = sound | {"required_rewards": ["pickscore"]}
    answer = client.post("/score", json={"requests": [broken, alone, sound, other]}).json()
    assert answer["results"] == [{}, {}, {"editharness": {"score": expected()[2]}}, {}]
    assert "the edit of item 0" in answer["errors"][0]["editharness"]
    assert "the source first" in answer["errors"][1]["editharness"]
    assert answer["errors"][2] == {} and list(answer["errors"][3]) == ["pickscore"]
    assert "this server has only the rewards editharness, " in answer["errors"][3]["pickscore"]


def test_unirl_identities_come_back_with_the_library_as_the_version(client):
    identity = {
        "request_id": "r",
        "sample_id": "s",
        "group_id": None,
        "source_rank": 3,
        "policy_version": 12,
        "idempotency_key": "k",
    }
    body = {"protocol_version": "1", "requests": [unirl_items()[0] | identity]}
    assert client.post("/score", json=body).json()["identities"] == [identity | {"scorer_version": LIBRARY}]


def test_a_spent_budget_is_an_error_and_no_reward():
    with serving(harness_of(FakeModel(yes=lambda question: BudgetSpent("spent")))) as client:
        response = post(client, task_body(0.5))
    assert (response.status_code, response.json()) == (500, {"error": "spent"})


def test_openapi_describes_every_path(client):
    paths = client.get("/openapi.json").json()["paths"]
    assert paths.keys() == {
        *(f"/{aspect}/{end}" for aspect in ("instruction", "kept", "looks") for end in ("compute", "health")),
        "/v1/score",
        "/compute",
        "/score",
        "/health",
        "/metrics",
        "/editharness_client.py",
    }
    assert {"200", "413", "503"} <= paths["/v1/score"]["post"]["responses"].keys()
    assert "swagger" in client.get("/docs").text
