import threading

import pytest

import priory as pr
from priory.runtime.threads import map_threads, stop_if_interrupted


@pytest.mark.parametrize("is_nested", [False, True])
def test_an_interrupt_stops_a_long_job_on_another_thread(is_nested, monkeypatch):
    monkeypatch.setattr(pr.settings, "threads", 3)
    has_begun, done = threading.Event(), []

    def long_job(_):
        for block in range(2000):
            stop_if_interrupted()
            has_begun.set()
            done.append(threading.Event().wait(0.001) or block)

    def job(number):
        if threading.current_thread() is threading.main_thread():
            has_begun.wait(5)
            raise KeyboardInterrupt
        return map_threads(long_job, [0, 1]) if is_nested else long_job(number)

    with pytest.raises(KeyboardInterrupt):
        map_threads(job, [0, 1])
    assert 0 < len(done) < 2000
    assert map_threads(lambda n: stop_if_interrupted() or n, [1, 2, 3]) == [1, 2, 3]
