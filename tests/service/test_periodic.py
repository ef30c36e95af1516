import pytest

from boltwatch.service.periodic import Periodic


@pytest.mark.parametrize(("progress", "logged"), [("---", 1), ("+--", 1), ("+-+", 2), ("+++", 3)])
def test_a_step_that_only_ever_ends_by_failing_is_logged_again_after_progress(
    caplog, progress, logged
):
    steps = list(progress)

    def step():
        if steps.pop(0) == "+":
            loop.note_progress()
        if not steps:
            loop.stopping.set()
        raise ConnectionError

    loop = Periodic("orders", 0.0, step)
    loop.start()
    assert loop.stopping.wait(60)
    loop.stop()

    assert caplog.messages == ["orders failed, and will keep trying"] * logged
