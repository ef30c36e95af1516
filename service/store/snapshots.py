"""Snapshots: the result and the spectrum of some segments, kept for looking back.

Housekeeping gives each tier the same room, and drops a tier's oldest. A quarter of the ordinary
snapshots are above tier 0, a quarter of those above tier 1, and so on. So the past grows thinner
with its age, but never blank, and no clock has a say in it.
"""

from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Table,
    func,
    insert,
    select,
    type_coerce,
    update,
)

from boltwatch.service.store.paging import AnyQuery, AnyRow
from boltwatch.service.store.results import Result, documents_of, parse_results
from boltwatch.service.store.spectra import Spectrum
from boltwatch.service.store.tables import results, snapshots, to_microseconds

_TIER_RATIO, _TOP_ORDINARY_TIER = 4, 7
AROUND_ALARM = 10
"""This tier and those above it belong to alarms."""
_ONSET_TIERS = {"sensor": 11, "joint": 12}
"""Apart, so that a sensor that comes and goes cannot crowd out the onset of a loosening."""

_ADD = insert(snapshots)
_SPECTRA = select(snapshots.c.time, snapshots.c.spectrum, snapshots.c.baseline)
_HAS_SPECTRUM = snapshots.c.spectrum_bytes > 0


def ordinary_tier(number: int) -> int:
    """That of a rig's snapshot with this number, from 0."""
    return max(tier for tier in range(_TOP_ORDINARY_TIER + 1) if number % _TIER_RATIO**tier == 0)


def add_snapshot(
    connection: Connection, rig_id: int, result: Result, spectrum: Spectrum | None, tier: int
) -> int:
    """Return its size in bytes."""
    packed_result, packed_spectrum = result.packed(), spectrum.packed() if spectrum else b""
    size_bytes = len(packed_result) + len(packed_spectrum)
    row = {
        "rig_id": rig_id,
        "time": result.time,
        "tier": tier,
        "baseline": result.baseline,
        "result_id": result.id,
        "size_bytes": size_bytes,
        "spectrum_bytes": len(packed_spectrum),
        "result": packed_result,
        "spectrum": packed_spectrum,
    }
    connection.execute(_ADD, row)
    return size_bytes


def keep_around_onset(
    connection: Connection, rig_id: int, kind: str, onset_at: datetime, until: datetime
) -> None:
    """Move an alarm's snapshots into the alarms' tiers. Its onset has the one before it too."""
    time, of_rig = snapshots.c.time, snapshots.c.rig_id == rig_id
    if not (onset := _nearest(connection, select(time).where(of_rig), snapshots, onset_at)):
        return
    before = connection.scalar(select(func.max(time)).where(of_rig, time < onset.time))

    def lift(tier: int, chosen: ColumnElement[bool]) -> None:
        lifting = update(snapshots).where(of_rig, chosen, snapshots.c.tier < tier)
        connection.execute(lifting.values(tier=tier))

    lift(AROUND_ALARM, time.between(onset.time, until))
    lift(_ONSET_TIERS[kind], time.between(before or onset.time, onset.time))


def nearest_result(connection: Connection, rig_id: int, at: datetime) -> Result | None:
    """Among the rig's results, and those of its snapshots, which outlive them."""
    kept = select(snapshots.c.result_id, snapshots.c.result, snapshots.c.time)
    kept = kept.where(snapshots.c.rig_id == rig_id)
    rows = (
        _nearest(connection, documents_of(rig_id).add_columns(results.c.time), results, at),
        _nearest(connection, kept, snapshots, at),
    )
    row = min(filter(None, rows), key=lambda row: abs(row.time - at), default=None)
    return next(parse_results([row])) if row else None


def nearest_spectrum(connection: Connection, rig_id: int, at: datetime) -> Spectrum | None:
    query = _SPECTRA.where(snapshots.c.rig_id == rig_id, _HAS_SPECTRUM)
    row = _nearest(connection, query, snapshots, at)
    return Spectrum.unpacked(*row) if row else None


def spectrum_before(connection: Connection, rig_id: int, at: datetime) -> Spectrum | None:
    query = _SPECTRA.where(snapshots.c.rig_id == rig_id, _HAS_SPECTRUM, snapshots.c.time < at)
    row = connection.execute(query.order_by(snapshots.c.time.desc()).limit(1)).first()
    return Spectrum.unpacked(*row) if row else None


def spread_spectra(
    connection: Connection, rig_id: int, since: datetime, until: datetime, count: int
) -> Iterator[Spectrum]:
    """One from each of `count` equal parts of the span that holds any, oldest first."""
    first_us = to_microseconds(since)
    part_us = (to_microseconds(until) - first_us) // count + 1
    time = snapshots.c.time
    ids = select(func.max(snapshots.c.id))
    ids = ids.where(snapshots.c.rig_id == rig_id, time.between(since, until), _HAS_SPECTRUM)
    ids = ids.group_by((type_coerce(time, BigInteger) - first_us) // part_us)
    for row in connection.execute(_SPECTRA.where(snapshots.c.id.in_(ids)).order_by(time)).all():
        yield Spectrum.unpacked(*row)


def _nearest(connection: Connection, query: AnyQuery, table: Table, at: datetime) -> AnyRow | None:
    """The query must select the table's `time`."""
    time = table.c.time
    sides = (
        query.where(time <= at).order_by(time.desc(), table.c.id.desc()),
        query.where(time > at).order_by(time),
    )
    rows = (connection.execute(side.limit(1)).first() for side in sides)
    return min(filter(None, rows), key=lambda row: abs(row.time - at), default=None)
