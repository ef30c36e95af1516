"""Commissioning, training, and the baselines that come of them."""

from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from boltwatch.models.baseline import Baseline
from boltwatch.models.registry import DetectorName
from boltwatch.models.settings import TrainingSettings
from boltwatch.service.api.parameters import (
    Body,
    Id,
    Label,
    Note,
    Operator,
    TheRig,
    TightTorqueNm,
    Viewer,
)
from boltwatch.service.api.plot_values import PlotValues, plot_values
from boltwatch.service.config.schema import MAX_TAKE_SEGMENTS, MIN_COMMISSIONING_SEGMENTS
from boltwatch.service.rigs import commissioning
from boltwatch.service.rigs.rig import Rig
from boltwatch.service.store.baselines import (
    BaselineVersion,
    baseline_versions,
    load_baseline,
    read_version,
)
from boltwatch.service.store.jobs import Job, Rescoring, Reviewing, add_job, job_page
from boltwatch.service.store.paging import Page, Stored, Time, Until, Window
from boltwatch.service.store.rig_state import read_state
from boltwatch.service.store.takes import rig_takes

_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}

router = APIRouter(prefix="/rigs/{rig}", tags=["baselines"])


class TrainingRequest(Body):
    detector: DetectorName | None = None
    """By default, the rig's."""
    activate: bool = True
    note: Note | None = None

    def settings(self, rig: Rig) -> TrainingSettings:
        configured = rig.settings.training
        return configured.model_copy(update={"detector": self.detector or configured.detector})


class Commissioning(TrainingRequest):
    segments: int | None = Field(default=None, ge=MIN_COMMISSIONING_SEGMENTS, le=MAX_TAKE_SEGMENTS)
    """How many to record. By default, the rig's `commissioning_segments`."""
    torque_nm: TightTorqueNm | None = None
    """The torque that the joint is tight at, which a calibration needs."""
    keep_takes: bool = True
    """Train on the takes in use too. False sets them apart, for a new structure or sensors."""


class Retraining(TrainingRequest):
    takes: list[Annotated[int, Field(ge=1, lt=2**31)]] | None = Field(default=None, max_length=1000)
    """By default, those that the list of takes shows as `in_use`."""


class RescoringSpan(Body):
    since: Time | None = None
    until: Until | None = None


class Band(Stored):
    """The 5th, 50th and 95th percentile of the healthy magnitudes, for each channel."""

    frequencies_hz: PlotValues
    low: list[PlotValues]
    median: list[PlotValues]
    high: list[PlotValues]


class BaselineDetail(BaselineVersion):
    healthy_band: Band | None


@router.get("/baselines")
def list_baselines(_: Viewer, rig: TheRig) -> Page[BaselineVersion]:
    with rig.database.read() as connection:
        versions = baseline_versions(connection, rig.id)
        active = read_state(connection, rig.id).baseline
    for stored in versions:
        stored.active = stored.version == active
    return Page[BaselineVersion](items=versions)


@router.post("/baselines", status_code=202)
def commission(caller: Operator, rig: TheRig, request: Commissioning = Commissioning()) -> Job:
    """Declare the joint tight. The rig records it, trains, checks itself and starts to monitor."""
    with rig.edit() as edit:
        return commissioning.commission(
            edit,
            caller.name,
            segments=request.segments or rig.settings.commissioning_segments,
            settings=request.settings(rig),
            **request.model_dump(include={"torque_nm", "keep_takes", "activate", "note"}),
        )


@router.post("/baselines/retrain", status_code=202)
def retrain(caller: Operator, rig: TheRig, request: Retraining = Retraining()) -> Job:
    """Train a new version on takes that are already recorded, such as a calibration's."""
    with rig.edit() as edit:
        return commissioning.retrain(
            edit,
            caller.name,
            take_ids=request.takes,
            settings=request.settings(rig),
            activate=request.activate,
            note=request.note,
        )


@router.post(
    "/baselines/import", status_code=201, openapi_extra={"requestBody": {"content": _FILE}}
)
async def import_baseline(
    caller: Operator,
    rig: TheRig,
    request: Request,
    assembly: Annotated[Label | None, Query(description="The model's name for this one")] = None,
    note: Note | None = None,
) -> BaselineVersion:
    """Store a model file from `boltwatch train` as the next version. It is not yet active.

    A job examines it, if there is anything to compare it with, and gives it a `review`.
    """
    packed = await request.body()

    def store() -> BaselineVersion:
        baseline = Baseline.from_bytes(packed, is_upload=True)
        with rig.edit() as edit:
            version = commissioning.add_version(
                edit, baseline, caller.name, note=note, assembly=assembly, takes=[]
            )
            if edit.state.baseline is not None or rig_takes(edit.connection, rig.id):
                task = Reviewing(baseline=version)
                add_job(edit.connection, rig.id, task, "queued", edit.now, caller.name)
            return read_version(edit.connection, rig.id, version)

    return await to_thread.run_sync(store, limiter=request.app.state.file_thread)


@router.get("/baselines/{version}")
def read_baseline(_: Viewer, rig: TheRig, version: Id) -> BaselineDetail:
    stored, baseline = _load(rig, version)
    band = baseline.healthy_band and Band(
        frequencies_hz=plot_values(baseline.healthy_band.frequencies_hz),
        **{
            name: [plot_values(curve) for curve in getattr(baseline.healthy_band, name)]
            for name in ("low", "median", "high")
        },
    )
    return BaselineDetail(**dict(stored), healthy_band=band)


@router.get(
    "/baselines/{version}/file", response_class=Response, responses={200: {"content": _FILE}}
)
def export_baseline(_: Viewer, rig: TheRig, version: Id) -> Response:
    """The model file, for `boltwatch score` or another service."""
    headers = {"Content-Disposition": f'attachment; filename="baseline-{version}.model"'}
    return Response(_load(rig, version)[1].to_bytes(), 200, headers, "application/octet-stream")


@router.post("/baselines/{version}/activate")
def activate_baseline(caller: Operator, rig: TheRig, version: Id) -> BaselineVersion:
    """Score with this version from now on, even if it was held back."""
    with rig.database.read() as connection:
        stored = read_version(connection, rig.id, version)
    rig.baseline(version)  # Refuses a damaged one, and spares the next segment the loading.
    with rig.edit() as edit:
        commissioning.activate(edit, version, caller.name)
    return stored.model_copy(update={"active": True})


@router.post("/baselines/{version}/rescore", status_code=202)
def rescore(
    caller: Operator, rig: TheRig, version: Id, span: RescoringSpan = RescoringSpan()
) -> Job:
    """Score the history with this version, beside the first results. Alarms are not touched."""
    task = Rescoring(baseline=version, since=span.since, until=span.until)
    with rig.edit() as edit:
        read_version(edit.connection, rig.id, version)
        edit.log("rescoring.requested", caller.name, baseline=version)
        return add_job(edit.connection, rig.id, task, "queued", edit.now, caller.name)


@router.get("/jobs")
def list_jobs(_: Viewer, rig: TheRig, window: Annotated[Window, Query()]) -> Page[Job]:
    """Trainings and rescorings, newest first, each with its outcome."""
    with rig.database.read() as connection:
        return job_page(connection, rig.id, window)


def _load(rig: Rig, version: int) -> tuple[BaselineVersion, Baseline]:
    with rig.database.read() as connection:
        stored = read_version(connection, rig.id, version)
        stored.active = read_state(connection, rig.id).baseline == version
        return stored, load_baseline(connection, rig.id, version)
