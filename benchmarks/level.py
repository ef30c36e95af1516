"""How well the worker holds its level on simulated rigs. Run ``python -m benchmarks.level``."""

from itertools import islice

import numpy as np

from boltwatch.acquisition.worker.session import open_session
from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.acquisition.worker.station import build_station

SEGMENTS = 300
CASES = {
    "noise at 1 m/s2": {"excitation": {"levels_rms": [1]}},
    "noise at 4 m/s2": {},
    "noise at 12 m/s2": {"excitation": {"levels_rms": [12]}},
    "4, 8 and 12 in bursts": {
        "excitation": {"levels_rms": [4, 8, 12], "segments_per_level": 4, "rest_s": 10}
    },
    "sine of 30 Hz": {"excitation": {"kind": "sine", "frequency_hz": 30}},
    "cantilever, 20 s segments": {
        "device": {"design": {"structure": "cantilever"}},
        "sample_rate_hz": 2048,
        "segment_s": 20,
    },
}


def level_errors(table: dict) -> np.ndarray:
    """Each segment's RMS at the reference over its target, less one."""
    table = table | {"device": table.get("device", {}) | {"speed": 10_000}}
    settings = AcquisitionSettings.model_validate(table).with_rig_band()
    with build_station(settings).connected() as device, open_session(device, settings) as session:
        records = islice(filter(None, iter(session.advance, 0)), SEGMENTS)
        measured = np.array([record.samples[0].std() for record in records])
    excitation = settings.excitation
    targets = np.resize(np.repeat(excitation.levels_rms, excitation.segments_per_level), SEGMENTS)
    return measured / targets - 1


if __name__ == "__main__":
    for name, case in CASES.items():
        errors = level_errors(case)
        print(
            f"{name:26} RMS error {np.sqrt(np.mean(errors**2)):.2%}, worst {abs(errors).max():.2%}"
        )
