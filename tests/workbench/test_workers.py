import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import surveytopics as st
from surveytopics.models.mixture import mode_search as em
from surveytopics.models.mixture.patterns import merge_identical
from surveytopics.models.parallel import local_cores, run_tasks
from surveytopics.models.simulate import simulate_mou


def blas_threads(_=None):
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


@contextmanager
def loopback_cluster(workers):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None, "threads_per_worker": 1}
    # The scheduler serves HTTP even without a dashboard, by default on a fixed port of every interface.
    http = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=workers, scheduler_kwargs=http, **options) as started:
        yield started


@pytest.fixture(scope="module")
def cluster():
    with loopback_cluster(2) as started:
        yield started


@pytest.fixture(scope="module")
def survey():
    return st.demo_survey(respondents=500)


def tables(survey):
    """Everything here goes through run_tasks: resamples, numbers of topics, and LDA's sweep."""
    model = st.MoU(topics=5)
    fit = model.fit(survey, seed=1)
    lda = st.LDA().fit(survey, seed=1)
    choice = model.choose_topics(survey, [3, 5], folds=2).table
    return [fit.shares(), fit.stability(resamples=4), choice, lda.coder.path, lda.shares()]


@pytest.fixture(scope="module")
def on_one_core(survey):
    with st.using_workers(1):
        return tables(survey)


def assert_identical(found, expected):
    for table, other in zip(found, expected, strict=True):
        pd.testing.assert_frame_equal(table, other, check_exact=True)


@pytest.mark.long
def test_two_cores_give_the_results_of_one(survey, on_one_core):
    with st.using_workers(2):
        assert_identical(tables(survey), on_one_core)


def test_cores_cap_blas_and_each_task_has_one_core():
    with threadpool_limits(2):
        with st.using_workers(1):
            assert blas_threads() == {1}
            assert local_cores() == 1
        assert blas_threads() == {2}
        assert run_tasks(blas_threads, range(3)) == [{1}] * 3
        assert run_tasks(lambda _: local_cores(), range(3)) == [1] * 3
        assert blas_threads() == {2}


@pytest.mark.long
def test_a_cluster_gives_the_local_results(cluster, survey, on_one_core):
    before = cluster.scheduler.n_tasks
    with st.using_workers(scheduler=cluster.scheduler_address):
        assert_identical(tables(survey), on_one_core)
    assert cluster.scheduler.n_tasks - before >= 4 + 2 + len(on_one_core[3])


def test_searches_run_on_the_cluster(cluster, monkeypatch):
    monkeypatch.setattr(em, "WORTH_THREADS", 0)
    counts = simulate_mou([0.5, 0.3, 0.2], documents=300, words=60, seed=0).counts
    search = partial(em.search_modes, merge_identical(counts, np.ones(300)), 3, seed=2)
    before = cluster.scheduler.n_tasks
    with st.using_workers(scheduler=cluster.scheduler_address):
        remote = search().best
    assert cluster.scheduler.n_tasks - before >= em.SEARCHES
    np.testing.assert_array_equal(remote.word_probabilities, search().best.word_probabilities)


@pytest.mark.parametrize("processes", [False, True])
def test_tasks_and_their_own_tasks_run_on_the_workers(cluster, processes):
    with st.using_workers(1, cluster.scheduler_address):
        nested = run_tasks(lambda _: run_tasks(lambda _: os.getpid(), range(3)), range(6), processes=processes)
    assert set(np.ravel(nested)) <= {worker.pid for worker in cluster.workers.values()}


def test_a_tasks_error_comes_back_as_it_is(cluster):
    with st.using_workers(scheduler=cluster.scheduler_address), pytest.raises(st.InputError, match="number of topics"):
        run_tasks(st.MoU, [3, -1, 4])


@pytest.mark.long
def test_a_worker_killed_midway_changes_nothing(cluster, survey, tmp_path):
    marker, here = tmp_path / "killed", os.getpid()

    def shares(task):
        topics, _ = task
        if topics == 5 and os.getpid() != here and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), 9)
        return st.MoU(topics).fit(survey).shares()

    tasks = [(topics, np.zeros(10_000)) for topics in range(3, 9)]
    with st.using_workers(scheduler=cluster.scheduler_address):
        remote = run_tasks(shares, tasks)
    assert marker.exists()
    assert_identical(remote, run_tasks(shares, tasks))


@pytest.mark.long
def test_one_worker_is_used_and_a_lost_scheduler_is_an_error(monkeypatch):
    monkeypatch.setattr("surveytopics.cluster.SECONDS_TO_CONNECT", 3)
    with loopback_cluster(1) as small, st.using_workers(scheduler=small.scheduler_address):
        assert run_tasks(lambda _: os.getpid(), range(2)) == [small.workers[0].pid] * 2

        def tasks():
            yield 1
            small.close()
            yield from [1] * 3

        with pytest.raises(OSError, match="scheduler stopped"):
            run_tasks(time.sleep, tasks())


def test_a_scheduler_without_workers_is_refused(monkeypatch):
    with loopback_cluster(0) as empty:
        monkeypatch.setattr("surveytopics.cluster.SECONDS_FOR_A_WORKER", 0.2)
        with pytest.raises(st.InputError, match="no workers"), st.using_workers(scheduler=empty.scheduler_address):
            pass


def test_an_address_that_does_not_answer_is_refused(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("surveytopics.cluster.SECONDS_TO_CONNECT", 0.5)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        for address in (f"{scheme}://127.0.0.1:{reserved.getsockname()[1]}" for scheme in ("tcp", "tpc")):
            with pytest.raises(st.InputError, match="No Dask scheduler answers"), st.using_workers(scheduler=address):
                pass


def test_without_dask_the_error_names_the_extra():
    program = "import sys, surveytopics as st; sys.modules['distributed'] = None; st.using_workers(1, '').__enter__()"
    assert ".[cluster]" in subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
