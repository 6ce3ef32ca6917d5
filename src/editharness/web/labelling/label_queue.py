"""What a person is labelling, and what each of their choices does."""

from collections.abc import Sequence
from pathlib import Path

from editharness.data import Demo, check_images
from editharness.errors import BadInput
from editharness.events import Listener, Note, ignore
from editharness.web.labelling.demo_file import DemoFile
from editharness.web.labelling.priority import Certainties, held_out
from editharness.web.labelling.screens import Screen, key_of
from editharness.web.labelling.storage import SkipFile, held_out_path, outdated_path

# The screen on show, and the one whose images the page is already fetching.
_UPCOMING = 2
_RATINGS = range(1, 6)


class LabelQueue:
    """A choice is on disk before anything here changes. It is for one thread at a time."""

    def __init__(
        self,
        screens: Sequence[Screen],
        out: Path,
        *,
        test_share: float = 0.0,
        seed: int = 0,
        listener: Listener = ignore,
    ) -> None:
        self.screens = screens
        self.demos, self.test, self._skips = DemoFile(out), DemoFile(held_out_path(out)), SkipFile(out)
        self.certainties = Certainties()
        self._listener = listener
        self.reasons: dict[str, str] = {}
        """By screen, what the person has typed. It comes back whenever the screen does."""
        self._held = held_out(screens, self.demos.rows, self.test.rows, test_share, seed)
        self._labelled = set(map(key_of, self.demos.demos + self.test.demos)) & {s.key for s in screens}
        self._unusable: set[str] = set()
        self._upcoming: list[Screen] = []
        self._history: list[tuple[Screen, DemoFile | None]] = []
        self._report_outdated()

    @property
    def labelled(self) -> int:
        return len(self._labelled)

    @property
    def skipped(self) -> int:
        return sum(s.key in self._skips.keys and s.key not in self._labelled for s in self.screens)

    @property
    def total(self) -> int:
        return len(self.screens) - len(self._unusable)

    @property
    def can_undo(self) -> bool:
        return bool(self._history)

    def is_labelled(self, key: str) -> bool:
        return key in self._labelled

    def to_score(self) -> list[Screen]:
        """The harness never sees the test set, so it has no say in which of those get a label."""
        return [screen for screen in self._waiting() if screen.key not in self._held]

    def upcoming(self) -> list[Screen]:
        """The screen on show and the next. It is empty when nothing is left."""
        while len(self._upcoming) < _UPCOMING and (waiting := self._waiting()):
            screen = self._pick(waiting)
            try:
                check_images([screen.task])
                self._upcoming.append(screen)
            except BadInput as error:
                self._unusable.add(screen.key)
                self._listener(Note(f"Left out {error}"))
        return self._upcoming

    def label(self, shown_scores: Sequence[int], reason: str = "") -> None:
        """Score the candidates on show, in the order in which they stand."""
        screen = self._on_show()
        if len(shown_scores) != len(screen.order) or not all(score in _RATINGS for score in shown_scores):
            raise BadInput(f"give a score from 1 to 5 for each of the {len(screen.order)} candidates")
        scores = [score for _, score in sorted(zip(screen.order, shown_scores, strict=True))]
        file = self._file_for(screen)
        for each in (self.demos, self.test):
            each.move_outdated(screen.task, outdated_path(self.demos.path))
        file.add(Demo(**vars(screen.task), scores=scores, reason=reason.strip()))
        self._labelled.add(screen.key)
        self._history.append((self._upcoming.pop(0), file))

    def skip(self) -> None:
        self._skips.save(self._skips.keys | {self._on_show().key})
        self._history.append((self._upcoming.pop(0), None))

    def undo(self) -> None:
        """Take back the last label or skip, and show its screen again."""
        if not self._history:
            raise BadInput("there is nothing to undo")
        screen, file = self._history[-1]
        if file:
            self.reasons[screen.key] = file.remove_last()
        else:
            self._skips.save(self._skips.keys - {screen.key})
        self._history.pop()
        self._labelled.discard(screen.key)
        self._upcoming = [screen, *(other for other in self._upcoming if other is not screen)]

    def revisit(self) -> None:
        """Bring back the screens that were skipped."""
        self._skips.save(frozenset())

    def _report_outdated(self) -> None:
        if causes := [f"{demo.label}: {cause}" for demo, cause in self.demos.outdated + self.test.outdated]:
            advice = (
                "These labels do not count, and their tasks are asked again where they can be. Before you "
                "evolve, label each again, put its images back, or delete its row:"
            )
            self._listener(Note(f"{advice}\n{BadInput.listing(causes)}"))

    def _on_show(self) -> Screen:
        if not self.upcoming():
            raise BadInput("nothing is left to label")
        return self._upcoming[0]

    def _waiting(self) -> list[Screen]:
        gone = self._labelled | self._skips.keys | self._unusable | {s.key for s in self._upcoming}
        return [screen for screen in self.screens if screen.key not in gone]

    def _pick(self, waiting: Sequence[Screen]) -> Screen:
        """The test set's screens are mixed in evenly, so it has its share whenever the person stops."""
        held = [screen for screen in waiting if screen.key in self._held]
        others = [screen for screen in waiting if screen.key not in self._held]
        taken = self._labelled | {screen.key for screen in self._upcoming}
        due = round((len(taken) + 1) * len(self._held) / len(self.screens))
        if held and (not others or len(taken & self._held) < due):
            return held[0]
        return self.certainties.least_sure(others)

    def _file_for(self, screen: Screen) -> DemoFile:
        """A re-encoded copy of a source follows the first of the two to be labelled."""
        drawn, other = (self.test, self.demos) if screen.key in self._held else (self.demos, self.test)
        return other if other.has_source_of(screen.task) else drawn
