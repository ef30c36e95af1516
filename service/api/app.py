"""Puts the API together."""

from collections.abc import Sequence
from importlib.metadata import version
from threading import Lock

from anyio import CapacityLimiter
from fastapi import APIRouter, FastAPI, Request, Response

from boltwatch.service.api.bodies import BoundedBodies
from boltwatch.service.api.file_reader import FileReader
from boltwatch.service.api.gate import Access, Gate
from boltwatch.service.api.parameters import BEARER
from boltwatch.service.api.problems import DOCUMENTED_PROBLEMS, answer_errors_as_problems
from boltwatch.service.api.routes import (
    alarms,
    baselines,
    campaigns,
    deliveries,
    events,
    health,
    history,
    inspections,
    probes,
    recordings,
    reload,
    report,
    segments,
    setup,
    shakers,
    spectra,
    storage,
    takes,
    tokens,
)
from boltwatch.service.dashboard.site import add_dashboard
from boltwatch.service.plant import Plant
from boltwatch.service.rigs.switchboard import Switchboard
from boltwatch.service.store.database import StoreUnavailableError

# Routes are tried in order, so the busiest come first.
_ROUTERS = (
    segments.router,
    health.router,
    history.router,
    spectra.router,
    setup.router,
    baselines.router,
    takes.router,
    campaigns.router,
    inspections.router,
    recordings.router,
    events.router,
    alarms.router,
    deliveries.router,
    report.router,
    storage.router,
    tokens.router,
    reload.router,
)
_UPLOAD_THREADS = {"sqlite": 16, "postgresql": 6}
"""Those that are not scoring wait for the disk together, on PostgreSQL with a connection each."""
_STOP_THREADS = 4


def create_app(plant: Plant, access: Access) -> FastAPI:
    app = _assemble(plant.switchboard, access, _ROUTERS)
    app.state.plant = plant
    app.state.health_feed = health.StreamFeed(plant)
    app.state.upload_threads = CapacityLimiter(_UPLOAD_THREADS[plant.database.engine.name])
    # Two at once would only pass the interpreter between them at each of NumPy's calls.
    app.state.scoring_turn = Lock()
    app.state.file_reader, app.state.file_thread = FileReader(), CapacityLimiter(1)
    app.state.downloads = CapacityLimiter(recordings.MAX_DOWNLOADS)
    app.state.report_thread = CapacityLimiter(1)
    app.include_router(probes.router)
    return app


def create_standby_app(switchboard: Switchboard, access: Access) -> FastAPI:
    """For a service that has no store yet: it takes stops, and asks all else to try again."""

    async def try_again(_request: Request) -> Response:
        raise StoreUnavailableError(switchboard.no_store_reason)

    app = _assemble(switchboard, access, ())
    app.add_route("/{path:path}", try_again, ["GET", "POST", "PUT", "PATCH", "DELETE"])
    return app


def _assemble(switchboard: Switchboard, access: Access, routers: Sequence[APIRouter]) -> FastAPI:
    app = FastAPI(
        title="Boltwatch",
        summary="Tells when a bolted joint is working loose.",
        version=version("boltwatch"),
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.switchboard = switchboard
    app.state.stop_threads = CapacityLimiter(_STOP_THREADS)
    for router in (shakers.router, *routers):
        app.include_router(
            router, prefix="/api/v1", dependencies=[BEARER], responses=DOCUMENTED_PROBLEMS
        )
    app.include_router(probes.liveness_router)
    add_dashboard(app, admits_guests=access.open_reads)
    answer_errors_as_problems(app)
    app.add_middleware(BoundedBodies)
    app.add_middleware(Gate, switchboard=switchboard, access=access)
    return app
