import multiprocessing
import threading
from contextvars import ContextVar

import pytest

from tableagent import threads
from tableagent.threads import in_background


def test_work_never_waits_for_other_work():
    together = threading.Barrier(50, timeout=30)
    for _ in range(2):
        futures = [in_background(together.wait) for _ in range(50)]
        assert sorted(future.result() for future in futures) == list(range(50))


def test_threads_are_used_again_with_nothing_left_in_them():
    visitor = ContextVar("visitor", default=None)

    def visit():
        found = visitor.get()
        visitor.set("someone")
        return found, threading.current_thread()

    found, used = zip(*(in_background(visit).result() for _ in range(100)), strict=True)
    assert set(found) == {None}
    assert len(set(used)) < 100


def test_idle_threads_end_and_no_work_is_lost_as_they_do(monkeypatch):
    monkeypatch.setattr(threads, "IDLE_SECONDS", 1e-5)
    used = {in_background(threading.current_thread).result(30) for _ in range(2000)}
    for thread in used:
        thread.join(30)
    assert not any(thread.is_alive() for thread in used)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_starts_threads_of_its_own():
    for _ in range(10):
        in_background(int).result()
    child = multiprocessing.get_context("fork").Process(
        target=lambda: in_background(int).result(30)
    )
    child.start()
    child.join()
    assert child.exitcode == 0
