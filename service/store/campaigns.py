"""Campaigns and their records, which lie apart from all that a rig is monitored with."""

from datetime import datetime
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from boltwatch.records.format import encode_record
from boltwatch.records.record import Segment
from boltwatch.rest.shared_replies import CampaignStatus
from boltwatch.service.errors import NotFoundError
from boltwatch.service.store.paging import Stored
from boltwatch.service.store.rig_state import RigState
from boltwatch.service.store.tables import campaign_records, campaigns


class StoredCampaign(Stored):
    id: int
    name: str
    created_at: datetime
    created_by: str
    status: CampaignStatus
    plan: str
    """As JSON, with all that it takes from the rig's configuration filled in."""
    records: int


class FiledRecord(Stored):
    id: int
    step: int
    time: datetime


def add_campaign(
    connection: Connection, rig_id: int, name: str, plan: str, actor: str, now: datetime
) -> int:
    row = {"name": name, "plan": plan, "created_by": actor, "created_at": now}
    added = insert(campaigns).values(**row, rig_id=rig_id, status="open", records=0)
    return int(connection.execute(added.returning(campaigns.c.id)).scalar_one())


def read_campaign(connection: Connection, rig_id: int, campaign_id: int) -> StoredCampaign:
    chosen = select(campaigns).where(campaigns.c.rig_id == rig_id, campaigns.c.id == campaign_id)
    if (row := connection.execute(chosen).first()) is None:
        raise NotFoundError(f"this rig has no campaign {campaign_id}")
    return StoredCampaign.model_validate(row)


def rig_campaigns(connection: Connection, rig_id: int) -> list[StoredCampaign]:
    """Newest first."""
    chosen = select(campaigns).where(campaigns.c.rig_id == rig_id).order_by(campaigns.c.id.desc())
    return [StoredCampaign.model_validate(row) for row in connection.execute(chosen)]


def close_campaign(connection: Connection, state: RigState, status: CampaignStatus) -> None:
    """Give the rig back, if a campaign has it. The caller stops it."""
    if state.campaign:
        _change(connection, state.campaign.id, status=status)
    state.campaign = state.shaker.test = None


def _change(connection: Connection, campaign_id: int, **values: Any) -> None:
    connection.execute(update(campaigns).where(campaigns.c.id == campaign_id).values(**values))


def delete_campaign(connection: Connection, campaign_id: int) -> None:
    connection.execute(delete(campaign_records).where(campaign_records.c.campaign == campaign_id))
    connection.execute(delete(campaigns).where(campaigns.c.id == campaign_id))


def add_record(connection: Connection, campaign_id: int, step: int, segment: Segment) -> None:
    row = {"step": step, "time": segment.time, "record": encode_record(segment.record)}
    connection.execute(insert(campaign_records).values(**row, campaign=campaign_id))
    _change(connection, campaign_id, records=campaigns.c.records + 1)


def filed_records(connection: Connection, campaign_id: int) -> list[FiledRecord]:
    """In the order measured."""
    columns = campaign_records.c
    chosen = select(columns.id, columns.step, columns.time).where(columns.campaign == campaign_id)
    rows = connection.execute(chosen.order_by(columns.id))
    return [FiledRecord.model_validate(row) for row in rows]


def encoded_campaign_record(connection: Connection, record_id: int) -> bytes:
    chosen = select(campaign_records.c.record).where(campaign_records.c.id == record_id)
    record: bytes | None = connection.scalar(chosen)
    if record is None:
        raise NotFoundError("the campaign has been deleted")
    return record
