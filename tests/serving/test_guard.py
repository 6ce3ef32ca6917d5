import httpx2
import pytest

from editharness.errors import BadInput
from editharness.serving.access import check_address
from editharness.serving.limits import ServerLimits
from tests.serving.running import begin_upload, metric, post, serving, task_body, until

TOKEN = "correct-horse"


@pytest.fixture(scope="module")
def local():
    with serving(limits=ServerLimits(body_bytes=100_000, json_values=500)) as client:
        yield client


@pytest.fixture(scope="module")
def locked():
    with serving(token=TOKEN) as client:
        yield client


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example"])
def test_any_address_but_loopback_needs_a_token(host):
    check_address(host, TOKEN)
    with pytest.raises(BadInput, match="needs a token"):
        check_address(host, None)


@pytest.mark.parametrize("token", ["", "short", "with a space", "pässword1"])
def test_a_token_that_is_none_is_refused(token):
    with pytest.raises(BadInput, match="the token must be"):
        check_address("127.0.0.1", token)


@pytest.mark.parametrize(
    ("header", "status"),
    [(f"Bearer {TOKEN}", 200), (f"Bearer {TOKEN}x", 401), ("Bearer", 401), ("Basic A", 401), (TOKEN, 401)],
)
def test_only_the_token_opens_a_locked_server(locked, header, status):
    assert post(locked, headers={"Authorization": header, "Host": "reward.example"}).status_code == status


def test_the_token_may_be_the_password_in_the_url(locked):
    url = locked.base_url.copy_with(username="me", password=TOKEN, path="/score")
    assert httpx2.post(url, json={"requests": []}).status_code == 200
    assert httpx2.post(url.copy_with(username="me", password="no"), json={"requests": []}).status_code == 401


def test_only_health_needs_no_token(locked):
    assert locked.get("/health").status_code == 200
    assert {locked.get(path).status_code for path in ("/metrics", "/docs", "/openapi.json")} == {401}
    assert {locked.post(path).status_code for path in ("/v1/score", "/compute", "/score")} == {401}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Origin": "https://site.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:8000", "Origin": "http://localhost:3000"}, 403),
        ({"Host": "site.example:8000", "Origin": "http://site.example:8000"}, 403),
        ({"Host": "127.0.0.1.site.example"}, 403),
    ],
)
def test_another_site_cannot_use_a_browser_to_reach_loopback(local, headers, status):
    assert post(local, headers=headers).status_code == status


def test_a_declared_size_is_refused_before_any_of_it_is_sent(local):
    with begin_upload(local, 100_001) as connection:
        assert b" 413 " in connection.recv(100)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b" " * 20_000_000, "MiB"), (iter([b" " * 60_000] * 2), "MiB"), (b"[" + b"0," * 600 + b"0]", "values")],
    ids=["declared", "chunked", "values"],
)
def test_a_large_body_gets_413_and_its_cause(local, content, cause):
    response = local.post("/v1/score", content=content)
    assert response.status_code == 413 and cause in response.json()["error"]
    assert post(local, task_body(0.5)).status_code == 200


def test_bodies_share_a_bounded_room_and_give_it_back(local):
    uploads = [begin_upload(local, 100_000, "Expect: 100-continue") for _ in range(4)]
    assert all(b" 100 " in upload.recv(100) for upload in uploads)
    refused = post(local)
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
    assert local.get("/health").status_code == 200
    for upload in uploads:
        upload.close()
    until(lambda: post(local).status_code == 200)


def test_a_stalled_upload_is_ended():
    with serving(limits=ServerLimits(silence_seconds=0.05)) as client, begin_upload(client, 10) as connection:
        assert b" 408 " in connection.recv(100)


def test_metrics_count_answers_and_candidates():
    with serving() as client:
        task = task_body(0.2, 0.9)
        post(client, task | {"candidates": [*task["candidates"], ""]})
        client.get("/no/such/page")
        assert metric(client, "editharness_requests_total", path="/v1/score", status="200") == 1
        assert metric(client, "editharness_requests_total", path="other", status="404") == 1
        assert metric(client, "editharness_candidates_total", outcome="scored") == 2
        assert metric(client, "editharness_candidates_total", outcome="unscored") == 1
        assert metric(client, "editharness_score_count") == 2
        assert metric(client, "editharness_info", judge="fake:judge") == 1
