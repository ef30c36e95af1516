import numpy as np
import pytest

from boltwatch.acquisition.drive.limits import AbortError, Limits, PeakGuard
from boltwatch.records.errors import BadInputError
from boltwatch.records.record import Channel

CHANNELS = (Channel("base", "m/s2", 490), Channel("tip", "m/s", 5), Channel("arm", "m/s2", 490))
LIMITS = Limits(reference_peak=50, response_peak={"tip": 1, "arm": 200})


@pytest.mark.parametrize(("row", "value"), [(0, 51), (1, -1.1), (2, 201), (2, np.nan)])
def test_each_channel_has_its_own_limit(row, value):
    guard = PeakGuard(LIMITS, CHANNELS)
    block = np.array([[0, 49], [0, -0.9], [0, 199]], dtype=np.float32)
    guard.check(block)

    block[row, 0] = value
    with pytest.raises(AbortError, match=f"over-level: '{CHANNELS[row].name}'"):
        guard.check(block)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"reference_peak": 500}, "reference_peak of 500 could never trip"),
        ({"response_peak": {"tip": 5, "arm": 1}}, "'tip' clips at 5 m/s"),
        ({"response_peak": {"tip": 1}}, "must name each response"),
        ({"response_peak": {"tip": 1, "arm": 1, "typo": 1}}, "must name each response"),
        ({"response_peak": 1}, "differ in unit"),
    ],
)
def test_a_limit_that_would_not_protect_is_refused(changes, message):
    with pytest.raises(BadInputError, match=message):
        PeakGuard(LIMITS.model_copy(update=changes), CHANNELS)
