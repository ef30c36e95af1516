"""A period's report on all rigs."""

from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse

from boltwatch.service.api.parameters import Body, Label, ThePlant, Viewer
from boltwatch.service.plant import Plant
from boltwatch.service.report.findings import gather
from boltwatch.service.report.period import parse_period

router = APIRouter(tags=["history"])


class ReportRequest(Body):
    period: Label = "last 7 days"
    """Such as `2026-03`, `2026-03-01 to 2026-03-15` or `last month`."""
    zone: Label = "UTC"
    """Such as `Europe/Berlin`."""


@router.get("/report", response_class=HTMLResponse)
async def read_report(
    _: Viewer, plant: ThePlant, wanted: Annotated[ReportRequest, Query()], request: Request
) -> str:
    """One page to keep or print: what needs attention, alarms, inspections and time watched."""
    return await to_thread.run_sync(_make, plant, wanted, limiter=request.app.state.report_thread)


def _make(plant: Plant, wanted: ReportRequest) -> str:
    from boltwatch.service.report.page import render

    now, settings = plant.clock(), {rig.name: rig for rig in plant.config.rigs}
    period = parse_period(wanted.period, wanted.zone, now)
    return render(gather(plant.database, settings, period, now))
