import os
import threading
import time

import pytest

from aucdiff import InputError, set_threads
from aucdiff.kernels.threads import each, thread_count

LARGE = 10**9


def test_results_keep_their_order_and_no_thread_is_left():
    before = threading.active_count()
    assert each(lambda item: item * 2, range(500), LARGE) == list(range(0, 1000, 2))
    assert threading.active_count() <= before


def test_a_failure_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        each(lambda item: 1 / (item - 7), range(20), LARGE)


def test_the_first_failure_is_the_one_raised():
    def fail(item):
        time.sleep(0.05 * (item == 0))
        raise KeyError(item)

    with pytest.raises(KeyError, match="0"):
        each(fail, range(4), LARGE)


def test_threads_start_no_more_threads():
    assert set(each(lambda _: thread_count(LARGE), range(4), LARGE)) == {1}


@pytest.mark.parametrize("variable", ["AUCDIFF_THREADS", "OMP_NUM_THREADS"])
def test_the_default_follows_affinity_and_the_environment(variable, monkeypatch):
    for name in "AUCDIFF_THREADS", "OMP_NUM_THREADS":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 2, 4, 6, 8}, raising=False)
    set_threads(None)
    assert thread_count(LARGE) == 5
    monkeypatch.setenv(variable, "3")
    assert thread_count(LARGE) == 3
    set_threads(2)
    assert thread_count(LARGE) == 2
    set_threads(None)


@pytest.mark.parametrize("count", [0, 1.5, "two"])
def test_bad_counts_are_refused(count):
    with pytest.raises(InputError, match="whole number"):
        set_threads(count)
