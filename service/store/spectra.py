"""Frequency responses as they are plotted, and the row that holds a rig's latest unscored one."""

import json
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, bindparam, insert, select, update
from zstandard import compress, decompress

from boltwatch.records.record import FrequencyRecord
from boltwatch.service.store.tables import spectra

_MOST_LINES = 2048
_PACKED_VALUES, _FEWEST_PACKED_LINES = 16_384, 512
"""With many channels, a packed spectrum has fewer lines."""
_STEPS_PER_DECADE, _STEPS_OF_COHERENCE = 200, 200
_LEAST_MAGNITUDE = 1e-30
_BIAS = 128
"""Puts a small difference of either sign wholly into the lowest byte."""
_REPLACE = update(spectra).where(spectra.c.rig_id == bindparam("rig"))


@dataclass(frozen=True, eq=False)
class Spectrum:
    time: datetime
    channels: list[str]
    curves: NDArray[np.float32]
    """Rows: frequency in Hz, each channel's magnitude, then each one's coherence if known."""
    baseline: int | None = None
    """The version that judged its segment."""

    @classmethod
    def of(cls, time: datetime, response: FrequencyRecord, baseline: int | None = None) -> Self:
        coherences = [] if response.coherence is None else list(response.coherence)
        curves = np.vstack([response.frequencies_hz, np.abs(response.values), *coherences])
        curves = np.nan_to_num(curves.clip(0, 1e38)).astype("<f4")
        channels = [channel.name for channel in response.channels]
        return cls(time, channels, curves, baseline)._thinned(_MOST_LINES)

    @property
    def frequencies_hz(self) -> NDArray[np.float32]:
        return self.curves[0, :]

    @property
    def magnitudes(self) -> NDArray[np.float32]:
        return self.curves[1 : 1 + len(self.channels)]

    @property
    def coherences(self) -> NDArray[np.float32]:
        return self.curves[1 + len(self.channels) :]

    def packed(self) -> bytes:
        """To 0.1 dB, and coherence to 0.005. Neighbours are alike, so differences are stored."""
        thin = self._thinned(max(_PACKED_VALUES // len(self.channels), _FEWEST_PACKED_LINES))
        decades = np.log10(np.maximum(thin.magnitudes, _LEAST_MAGNITUDE))
        steps = np.vstack([decades * _STEPS_PER_DECADE, thin.coherences * _STEPS_OF_COHERENCE])
        whole = np.vstack([thin.frequencies_hz.copy().view("<i4"), np.rint(steps).astype("<i4")])
        differences = (np.diff(whole, prepend=0) + _BIAS).astype("<i4", order="C")
        head = json.dumps({"channels": self.channels, "lines": whole.shape[1]})
        planes = differences.view(np.uint8).reshape(-1, 4).T
        return compress(head.encode() + b"\n" + planes.tobytes())

    @classmethod
    def unpacked(cls, time: datetime, packed: bytes, baseline: int | None) -> Self:
        line, _, body = decompress(packed).partition(b"\n")
        head = json.loads(line)
        differences = np.frombuffer(body, np.uint8).reshape(4, -1).T.copy().view("<i4")
        whole = np.cumsum(differences.reshape(-1, head["lines"]) - _BIAS, axis=1, dtype="<i4")
        levels, coherences = np.split(whole[1:], [len(head["channels"])])
        magnitudes = 10 ** (levels / _STEPS_PER_DECADE)
        magnitudes[magnitudes < 2 * _LEAST_MAGNITUDE] = 0
        rows = [whole[0].view("<f4"), magnitudes, coherences / _STEPS_OF_COHERENCE]
        return cls(time, head["channels"], np.vstack(rows, dtype="<f4"), baseline)

    def _thinned(self, most_lines: int) -> Self:
        """Keep the strongest line of each run, so that no peak is thinned away."""
        lines = self.curves.shape[1]
        if (step := -(-lines // most_lines)) == 1:
            return self
        runs = self.magnitudes.max(axis=0)[: lines // step * step].reshape(-1, step)
        kept = runs.argmax(axis=1) + step * np.arange(len(runs))
        return replace(self, curves=self.curves[:, kept])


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
