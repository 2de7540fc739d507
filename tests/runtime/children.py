"""Running a job in a forked process, which a test can cap and kill."""

import multiprocessing
import sys

import pytest

FORKS = [
    pytest.mark.skipif(sys.platform != "linux", reason="These rely on Linux processes."),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]


def in_child(job, seconds=30):
    """What a job returns or raises."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def work():
        try:
            result = job()
        except Exception as fault:
            fault.__context__ = None  # Dask has it pickled too, and it may be a deep recursion.
            result = fault
        sender.send(result)

    child = context.Process(target=work)
    child.start()
    sender.close()
    try:
        assert receiver.poll(seconds), f"The child has not finished in {seconds} s."
        return receiver.recv()
    finally:
        child.kill()
        child.join()
