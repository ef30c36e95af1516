import pytest

from boltwatch.service.jobs.runner import JobRunner
from tests.service.bench import RIG


@pytest.fixture
def queued(bench):
    bench.post(f"{RIG}/baselines")
    bench.upload(30)
    return bench


def run_with(bench, attempt):
    JobRunner(list(bench.plant.rigs.values()), attempt).run_waiting()


def test_a_training_cut_short_is_taken_up_again_once_its_lease_ends(queued):
    run_with(queued, lambda *_: None)
    queued.run_jobs()
    assert queued.health()["baseline"] is None
    queued.clock.advance(16)
    queued.run_jobs()
    assert queued.health()["baseline"] == 1


def test_a_job_that_keeps_dying_fails_in_the_end(queued):
    for _ in range(6):
        run_with(queued, lambda *_: None)
        queued.clock.advance(16)
    assert "cut short" in queued.health()["reason"]
