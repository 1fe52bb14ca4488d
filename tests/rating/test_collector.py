import gc

from rating.core.collector import collector_paused


def test_pauses_that_overlap_leave_the_collector_running(monkeypatch):
    first, is_enabled = collector_paused(), gc.isenabled
    first.__enter__()

    def end_the_first_after_looking():
        found = is_enabled()
        first.__exit__(None, None, None)  # As another thread may.
        return found

    monkeypatch.setattr(gc, "isenabled", end_the_first_after_looking)
    with collector_paused():
        pass
    was_running = is_enabled()
    gc.enable()
    assert was_running
