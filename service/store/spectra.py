"""Each rig's latest frequency response, thinned for plotting."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, bindparam, insert, select, update

from boltwatch.records.record import FrequencyRecord
from boltwatch.service.store.tables import spectra

_MAX_LINES = 2048
_REPLACE = update(spectra).where(spectra.c.rig_id == bindparam("rig"))


@dataclass(frozen=True, eq=False)
class Spectrum:
    time: datetime
    channels: list[str]
    curves: NDArray[np.float32]
    """Rows: frequency in Hz, each channel's magnitude, then each one's coherence if known."""

    @classmethod
    def of(cls, time: datetime, response: FrequencyRecord) -> Self:
        magnitudes = np.abs(response.values)
        coherences = [] if response.coherence is None else list(response.coherence)
        curves = np.vstack([response.frequencies_hz, magnitudes, *coherences])
        if (step := -(-curves.shape[1] // _MAX_LINES)) > 1:
            # Keep the strongest line of each run, so that no peak is thinned away.
            runs = magnitudes.max(axis=0)[: curves.shape[1] // step * step].reshape(-1, step)
            curves = curves[:, runs.argmax(axis=1) + step * np.arange(len(runs))]
        channels = [channel.name for channel in response.channels]
        return cls(time, channels, np.nan_to_num(curves.clip(0, 1e38)).astype("<f4"))


def save_spectrum(connection: Connection, rig_id: int, spectrum: Spectrum) -> None:
    row = {
        "time": spectrum.time,
        "channels": spectrum.channels,
        "lines": spectrum.curves.shape[1],
        "curves": spectrum.curves.tobytes(),
    }
    if not connection.execute(_REPLACE, row | {"rig": rig_id}).rowcount:
        connection.execute(insert(spectra), row | {"rig_id": rig_id})


def read_spectrum(connection: Connection, rig_id: int) -> Spectrum | None:
    row = connection.execute(select(spectra).where(spectra.c.rig_id == rig_id)).first()
    if row is None:
        return None
    return Spectrum(row.time, row.channels, np.frombuffer(row.curves, "<f4").reshape(-1, row.lines))
