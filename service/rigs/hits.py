"""The hits of a worker's impact test. Each is kept, and together they make the rig's spectrum."""

from boltwatch.acquisition.programmes.settings import MOST_HITS
from boltwatch.models.signal.resolution import highest_excited_hz
from boltwatch.models.signal.spectra import SpectralSettings, average_response
from boltwatch.records.record import Segment, TimeRecord
from boltwatch.service.rigs.rig import Rig
from boltwatch.service.store.recordings import find_recording, load_record
from boltwatch.service.store.spectra import Spectrum

_FAINT_DB = 20.0
"""Below the force's peak. A pulse's side lobes lie lower still, and give mostly noise."""


def live_hit(rig: Rig, segment: Segment) -> TimeRecord | None:
    """The record, if it is a hit that the rig's own worker took."""
    record, acquisition = segment.record, rig.settings.acquisition
    if acquisition is None or acquisition.device.kind == "replay":
        return None
    return record if isinstance(record, TimeRecord) and record.excitation == "impact" else None


def average_so_far(rig: Rig, segment: Segment, hit: TimeRecord) -> Spectrum:
    """Of this hit and those before it in its test, which is a stream of its own."""
    hits = [hit]
    with rig.database.read() as connection:
        for sequence in range(min(segment.sequence, MOST_HITS)):
            if kept := find_recording(connection, rig.id, segment.stream, sequence):
                earlier = load_record(connection, rig.id, kept.id)
                if isinstance(earlier, TimeRecord) and earlier.samples.shape == hit.samples.shape:
                    hits.append(earlier)
    settings = SpectralSettings(hit.duration_s, "none", 0.0, highest_excited_hz(hit, _FAINT_DB))
    return Spectrum.of(segment.time, average_response(hits, settings))
