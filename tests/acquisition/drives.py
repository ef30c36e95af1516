"""A cheap table of settings for each kind of drive, so that all take the same tests of safety."""

import pytest

PASSES = {
    "steps": {"kind": "stepped_sine", "band_hz": [180, 230], "steps_per_octave": 8},
    "sweep": {"kind": "sweep", "band_hz": [180, 230], "octaves_per_minute": 6},
}
"""The band lies between two modes of the lap joint, and two harmonics of the mains."""
_TABLES = {"noise": {"excitation": {}}} | {
    name: {"excitation": excitation, "sample_rate_hz": 2048} for name, excitation in PASSES.items()
}

every_drive = pytest.mark.parametrize("drive", _TABLES.values(), ids=_TABLES.keys())
every_drive_slowly = pytest.mark.parametrize(
    "drive",
    [
        pytest.param(table, id=name, marks=[pytest.mark.slow] * (name in PASSES))
        for name, table in _TABLES.items()
    ],
)
ON_EMULATOR = {"sine": {"kind": "sine", "frequency_hz": 83}} | {
    name: excitation | {"band_hz": [200, 210]} for name, excitation in PASSES.items()
}
"""Where each second of signal is dear."""


def changed(drive, **excitation):
    return drive | {"excitation": drive["excitation"] | excitation}


def level_of(record):
    return record.samples[0].std() if record.kind == "time" else record.level_rms.mean()
