"""Finds the spectrum to show for a rig, now or at a time in the past."""

from datetime import datetime, timedelta

from boltwatch.records.record import Segment
from boltwatch.service.rigs.examination import examine
from boltwatch.service.rigs.recent import RecentSegments
from boltwatch.service.rigs.rig import Rig
from boltwatch.service.store.results import find_result
from boltwatch.service.store.rig_state import read_state
from boltwatch.service.store.snapshots import nearest_spectrum
from boltwatch.service.store.spectra import Spectrum, read_spectrum


class SpectrumFinder:
    """A plant has hundreds of rigs and people look at a few, so the latest is drawn on demand."""

    def __init__(self, rig: Rig, recent: RecentSegments) -> None:
        self._rig, self._recent = rig, recent
        self._drawn: tuple[tuple[str, int], Spectrum | None] | None = None

    def nearest(self, at: datetime | None) -> Spectrum | None:
        """With no time, the nearest to now: later ones date from before a clock was set back."""
        rig, wanted = self._rig, at or self._rig.clock()

        def distance(one: Spectrum | Segment) -> timedelta:
            return abs(one.time - wanted)

        with rig.database.read() as connection:
            stored = read_spectrum(connection, rig.id), nearest_spectrum(connection, rig.id, wanted)
        best = min(filter(None, stored), key=distance, default=None)
        segment = self._recent.newest(rig.id)
        if segment and (best is None or distance(segment) <= distance(best)):
            return self._draw(segment) or best
        return best

    def _draw(self, segment: Segment) -> Spectrum | None:
        """None once another baseline is active than the one that judged it."""
        rig, drawn, name = self._rig, self._drawn, (segment.stream, segment.sequence)
        if drawn and drawn[0] == name:
            return drawn[1]
        with rig.database.read() as connection:
            state = read_state(connection, rig.id)
            result = find_result(connection, rig.id, *name, None)
        if not (result and result.baseline == state.baseline):
            return None
        spectrum = examine(rig, state, segment, draws=True).spectrum
        self._drawn = name, spectrum
        return spectrum
