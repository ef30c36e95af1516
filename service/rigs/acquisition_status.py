"""What a rig's worker has been told, and whether it has done so."""

from datetime import datetime
from typing import Self

from boltwatch.acquisition.worker.messages import Phase
from boltwatch.service.store.paging import Stored
from boltwatch.service.store.rig_state import ShakerState

AT_REST: tuple[Phase, ...] = ("stopped", "unsupervised", "aborted")


class Acquisition(Stored):
    run: bool
    """What the worker has been told."""
    pending: bool
    """The worker has not yet confirmed it. It confirms a stop only once it has written 0 V."""
    phase: Phase | None
    """What the worker last said it was doing."""
    reason: str | None
    aborted: bool
    """Latched off until an operator resets it."""
    reported_at: datetime | None
    drive_rms_v: float | None = None
    reference_rms: float | None = None
    spooled_segments: int = 0

    @classmethod
    def of(cls, shaker: ShakerState) -> Self:
        report = shaker.report
        readings = {"drive_rms_v", "reference_rms", "spooled_segments"}
        return cls(
            run=shaker.run,
            pending=not _is_confirmed(shaker),
            phase=report.phase if report else None,
            reason=shaker.stop_reason or (report.reason if report else None),
            aborted=shaker.abort is not None,
            reported_at=shaker.reported_at,
            **(report.model_dump(include=readings) if report else {}),
        )


def _is_confirmed(shaker: ShakerState) -> bool:
    if (report := shaker.report) is None:
        return False
    if shaker.run:
        return report.phase not in AT_REST and report.revision >= 1
    return report.phase in AT_REST and shaker.is_heard_by(report) and not report.may_hold_voltage
