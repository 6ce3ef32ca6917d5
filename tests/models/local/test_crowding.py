import threading
import time

from editharness.models.local import crowding


def test_a_second_team_lives_only_while_the_processor_is_crowded(monkeypatch):
    waited, teams = iter([0, 5, 5, 10, 10, 10]), []
    monkeypatch.setattr(crowding, "_seconds_without_a_core", lambda: next(waited))
    monkeypatch.setattr(crowding, "_keep_a_team", lambda until: (teams.append(until), started.set()))
    started, watcher = threading.Event(), crowding.Crowding()

    def call():
        with watcher.watched():
            time.sleep(0.11)

    call()
    assert started.wait(30)
    call()
    assert [team.is_set() for team in teams] == [False]
    call()
    assert [team.is_set() for team in teams] == [True]
