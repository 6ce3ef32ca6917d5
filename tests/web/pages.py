"""What the tests of the pages share."""

import threading
from contextlib import contextmanager

from editharness.data import read_tasks
from editharness.events import ignore
from editharness.support.sockets import listen, url_of
from editharness.web.labelling.app import LOOPBACK, server_for
from editharness.web.labelling.label_queue import LabelQueue
from editharness.web.labelling.screens import make_screens
from tests.cli.scoring import write_lines
from tests.fakes import marked, photo, quality_of

MARKUP = """</script></pre><!-- "'><img id=injected src=x onerror=alert(1)> {{ 7 * 7 }} &amp;"""


def write_data(folder, qualities, instruction="Paint the corner."):
    """A task for each list of qualities, each with its own source."""
    rows = []
    for number, each in enumerate(qualities):
        (source := photo(number, 48)).save(folder / f"{number}.png")
        names = [f"{number}-secret{place}.png" for place in range(len(each))]
        for name, quality in zip(names, each, strict=True):
            marked(source, quality).save(folder / name)
        rows.append(
            {"id": f"t{number}", "instruction": instruction, "source": f"{number}.png", "candidates": names}
            | {"editors": [f"secret{place}" for place in range(len(each))]}
        )
    return write_lines(folder / "data.jsonl", rows)


def open_queue(data, seed=0, **options):
    screens = make_screens(read_tasks(data, labels=False), seed, options.get("listener", ignore))
    return LabelQueue(screens, data.with_name("demos.jsonl"), seed=seed, **options)


def shown_qualities(queue):
    screen = queue.upcoming()[0]
    return [quality_of([screen.task.candidates[index]]) for index in screen.order]


def label_by_quality(queue):
    """Label the screen on show as someone who reads the marks would, and return its task."""
    task, qualities = queue.upcoming()[0].task, shown_qualities(queue)
    queue.label([1 + sorted(qualities).index(quality) for quality in qualities])
    return task


@contextmanager
def serving(queue, port=0):
    server = server_for(queue)
    with listen(LOOPBACK, port) as listening:
        thread = threading.Thread(target=server.run, args=([listening],))
        thread.start()
        try:
            yield f"{url_of(LOOPBACK, listening)}/"
        finally:
            server.should_exit = True
            thread.join()


def fits_the_width(page):
    return page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")
