"""How output-only frequencies scatter, over the Cramér-Rao bound, beside pyOMA2's SSI."""

import logging
import os
from importlib.util import find_spec

import numpy as np

from benchmarks.accuracy.structures import Site

MOST_RECORDS = 200
"""They give a standard deviation to 5 %."""
ORDER = 40
BLOCK_ROWS_BY_SENSORS = {1: 60, 4: 30}
"""The order must be below the rows times the sensors, so 30 rows are too few for one."""
FOUND_WITHIN = 0.03
GENTLE_RMS = 0.01
"""At this level the joint does not soften in a gust, so that the true frequencies hold still."""


def ssi_frequencies_hz(record, step=ORDER):
    """Every pole of covariance-driven SSI at `ORDER` whose damping is from 0 to 20 %.

    With a smaller `step` it also fits the lower orders, as for a stabilisation diagram.
    """
    os.environ["TQDM_DISABLE"] = "1"
    from pyoma2.algorithms import SSI
    from pyoma2.setup import SingleSetup

    logging.getLogger("pyoma2").setLevel(logging.WARNING)
    rows = BLOCK_ROWS_BY_SENSORS[len(record.channels)]
    # pyOMA2's criteria on shapes would reject every pole of one sensor.
    criteria = {"xi_max": 0.2, "mpc_lim": None, "mpd_lim": None, "CoV_max": None}
    ssi = SSI(name="ssi", method="cov", br=rows, ordmax=ORDER, step=step, hc=criteria)
    setup = SingleSetup(record.samples.T.astype(float), fs=record.sample_rate_hz)
    setup.add_algorithms(ssi)
    setup.run_all()
    return ssi.result.Fn_poles[:, -1]


def relative_errors(found_hz, true_hz):
    """Of the frequency nearest to each true one, or NaN where none is near."""
    errors = np.append(np.array(found_hz, float), np.inf)[:, None] / true_hz - 1
    nearest = errors[np.nanargmin(np.abs(errors), axis=0), np.arange(len(true_hz))]
    return np.where(np.abs(nearest) < FOUND_WITHIN, nearest, np.nan)


def describe(errors, bounds):
    """Each mode's standard deviation over its bound, from `errors` of shape (records, modes)."""
    cells = []
    for column, bound in zip(np.transpose(errors), bounds, strict=True):
        found = column[np.isfinite(column)]
        share = "" if len(found) == len(column) else f" (found in {len(found)})"
        cells.append(f"{found.std(ddof=1) / bound:.2f}{share}" if len(found) > 2 else "not found")
    return ", ".join(cells)


def rows(trial):
    for sensors, block_rows in BLOCK_ROWS_BY_SENSORS.items():
        site = Site(trial.seed, sensors=sensors, forcing_rms=GENTLE_RMS)
        baseline, truth = site.commissioned(), site.rig.true_modes()
        true_hz = truth.frequencies_hz
        bounds = np.sqrt(truth.damping_ratios / (2 * np.pi * true_hz * site.duration_s))
        records = [site.measure() for _ in range(min(trial.records, MOST_RECORDS))]
        case = (
            f"Scatter of modes 1 to 6 over the bound, {sensors} sensor(s), {len(records)} records"
        )

        ours = ([mode.frequency_hz for mode in baseline.assess(r).modes] for r in records)
        yield f"{case}: Boltwatch", describe([relative_errors(f, true_hz) for f in ours], bounds)
        result = "skipped: pyOMA2 is not installed; it comes with the extra `benchmarks`"
        if find_spec("pyoma2"):
            errors = [relative_errors(ssi_frequencies_hz(each), true_hz) for each in records]
            result = describe(errors, bounds)
        yield f"{case}: pyOMA2's SSI, {block_rows} block rows, order {ORDER}", result
