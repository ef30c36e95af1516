"""Reading, acknowledging and shelving alarms."""

from collections.abc import Callable
from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Query

from boltwatch.service.alarms.panel import AlarmPanel
from boltwatch.service.api.parameters import Body, Id, Note, Responder, ThePlant, Viewer
from boltwatch.service.api.routes.events import Hold
from boltwatch.service.plant import Plant
from boltwatch.service.store.alarms import Alarm, alarm_page, read_alarm
from boltwatch.service.store.paging import Page, Window

router = APIRouter(prefix="/alarms", tags=["alarms"])


class AlarmWindow(Window, frozen=True):
    rig: str | None = None
    open: bool | None = None
    """True for those not yet back to normal, and false for the rest."""


class Remark(Body):
    note: Note | None = None


@router.get("")
def list_alarms(_: Viewer, plant: ThePlant, window: Annotated[AlarmWindow, Query()]) -> Page[Alarm]:
    """Newest first."""
    with plant.database.read() as connection:
        rig_id = None if window.rig is None else plant.rig(window.rig).id
        page = alarm_page(connection, window, rig_id, window.open)
    return Page[Alarm](items=[_placed(plant, alarm) for alarm in page.items], next=page.next)


@router.get("/{alarm}")
def read_one_alarm(_: Viewer, plant: ThePlant, alarm: Id) -> Alarm:
    with plant.database.read() as connection:
        return _placed(plant, read_alarm(connection, alarm))


@router.post("/{alarm}/acknowledge")
def acknowledge(caller: Responder, plant: ThePlant, alarm: Id, remark: Remark = Remark()) -> Alarm:
    """Say that someone knows. The alarm stays until its condition ends.

    From an operator, this closes that of a rig which is retired, since nothing else
    could end it.
    """

    def change(panel: AlarmPanel) -> None:
        is_watched = panel.rig_name is None or panel.rig_name in plant.rigs
        closes = caller.role == "operator" and not is_watched
        (panel.close if closes else panel.acknowledge)(alarm, caller.name, remark.note)

    return _change(plant, alarm, change)


@router.post("/{alarm}/shelve")
def shelve(caller: Responder, plant: ThePlant, alarm: Id, hold: Hold = Hold()) -> Alarm:
    """Silence the alarm for a while. If its condition outlasts that, it is announced again."""
    until = plant.clock() + timedelta(seconds=hold.duration_s)
    return _change(plant, alarm, lambda panel: panel.shelve(alarm, until, caller.name, hold.note))


@router.post("/{alarm}/unshelve")
def unshelve(caller: Responder, plant: ThePlant, alarm: Id, remark: Remark = Remark()) -> Alarm:
    return _change(plant, alarm, lambda panel: panel.shelve(alarm, None, caller.name, remark.note))


def _change(plant: Plant, alarm_id: int, change: Callable[[AlarmPanel], None]) -> Alarm:
    with plant.database.read() as connection:
        rig_name = read_alarm(connection, alarm_id).rig
    with plant.alarms(rig_name) as panel:
        change(panel)
        return _placed(plant, read_alarm(panel.connection, alarm_id))


def _placed(plant: Plant, alarm: Alarm) -> Alarm:
    return alarm.at(plant.config.rig(alarm.rig))
