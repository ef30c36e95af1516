"""Spectra are in single precision, whose range must not show in a result."""

from dataclasses import replace

import numpy as np
import pytest

from boltwatch.models.training import LabelledRecord, train_baseline
from tests.models.structures import Structure

SHAPES = np.array([[1, -0.6, 0.3, 1], [0.5, 1, -1, 0.4], [-0.2, 0.7, 0.8, -0.9]])


@pytest.mark.parametrize(("usual", "now"), [(1, 1e-30), (1e-15, 1e8)])
def test_the_size_of_an_ambient_record_changes_no_mode(usual, now):
    rng = np.random.default_rng(0)
    structure = Structure.plain(damping_ratio=0.02, shapes=SHAPES, samples=8192)
    records = [structure.shaken(rng, reference=False) for _ in range(12)]

    def times(record, factor):
        return replace(record, samples=record.samples * np.float32(factor))

    baseline = train_baseline([LabelledRecord.of(times(each, usual)) for each in records])
    expected, found = (baseline.assess(times(records[0], factor)) for factor in (usual, now))
    assert found.verdict == "healthy"
    assert len(found.modes) == 4
    for mode, same in zip(found.modes, expected.modes, strict=True):
        assert mode.frequency_hz == pytest.approx(same.frequency_hz, rel=1e-4)
        assert mode.shape == pytest.approx(same.shape, abs=1e-3)
