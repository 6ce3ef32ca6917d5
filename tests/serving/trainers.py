"""Stand-ins for the reward clients of Flow-Factory and UniRL, with their rules on errors and their library.

Both use `requests`, whose timeout counts seconds of silence. Both try three times, and only after a transport
error or an error status, whose text and Retry-After they ignore. Whatever they raise ends a training run.
"""

import time

import requests

from tests.fakes import marked, photo
from tests.serving.running import INSTRUCTION, b64, in_process

SAMPLES = [(0, 0.2), (1, 0.9), (0, 0.7)]


class RunEnded(Exception):
    pass


def expected():
    return [in_process(quality, seed=seed)[0] for seed, quality in SAMPLES]


def flow_factory_body(**fields):
    return {
        "prompt": [INSTRUCTION] * len(SAMPLES),
        "image": [b64(marked(photo(seed), quality)) for seed, quality in SAMPLES],
        "condition_images": [[b64(photo(seed))] for seed, _ in SAMPLES],
        "video": None,
        "condition_videos": None,
    } | fields


def unirl_items():
    return [
        {
            "history": [
                {"text": INSTRUCTION, "image_b64": b64(image)}
                for image in (photo(seed), marked(photo(seed), quality))
            ],
            "required_rewards": ["editharness"],
            "metadata": None,
        }
        for seed, quality in SAMPLES
    ]


def flow_factory(server, timeout=60):
    answer = _three_tries(server, "/compute", flow_factory_body(), timeout, pause=0)
    if answer.get("error"):
        raise RunEnded(answer["error"])
    return answer["rewards"]


def unirl(server, timeout=300):
    """The whole rollout in one request. Its pause is really a second; a tenth keeps the tests quick."""
    answer = _three_tries(server, "/score", {"requests": unirl_items()}, timeout, pause=0.1)
    results = answer.get("results", [])
    if len(results) < len(SAMPLES) or not all("editharness" in result for result in results):
        raise RunEnded(answer.get("errors"))
    return [next(iter(result["editharness"].values())) for result in results]


def _three_tries(server, path, body, timeout, pause):
    with requests.Session() as session:
        session.trust_env = False
        for _ in range(3):
            try:
                response = session.post(str(server.base_url.join(path)), json=body, timeout=timeout)
                response.raise_for_status()
                return response.json()
            except requests.RequestException as error:
                cause = repr(error)
                time.sleep(pause)
    raise RunEnded(cause)
