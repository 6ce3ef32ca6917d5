"""Working the labelling page. Its clock stands still, so the machine's speed changes nothing."""

from editharness.data import read_demos
from tests.fakes import quality_of

PAIR, FOUR = [0.1, 0.9], [0.2, 0.4, 0.6, 0.8]


def wait_for_answer(page):
    page.wait_for_selector("body[data-phase]:not([data-phase=waiting])")


def settle(page):
    """Wait as a person does who looks at the next task."""
    wait_for_answer(page)
    if page.get_attribute("body", "data-phase") == "settling":
        page.clock.run_for(400)
    page.wait_for_selector("body[aria-busy=false]")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        settle(page)


def saved_as_shown(queue, shown):
    """The last label on disk, as a score for each place on its screen."""
    demo = read_demos(queue.demos.path)[-1]
    scores = {quality_of([c]): score for c, score in zip(demo.candidates, demo.scores, strict=True)}
    return [scores[quality] for quality in shown]
