import re
from typing import get_args

import pytest
from fastapi.testclient import TestClient

from boltwatch.service.api.app import create_app
from boltwatch.service.api.gate import Access
from boltwatch.service.store.tokens import Role
from tests.service.bench import RIG

PUBLIC = {"GET /healthz", "GET /readyz"}
ROUTES = {
    "viewer responder operator worker": "GET /me",
    "viewer responder operator": """
        GET /metrics, GET /shakers, GET /rigs, GET /stream, GET /storage, GET /report,
        GET /alarms, GET /alarms/{alarm}, GET /deliveries, GET /deliveries/{delivery}, GET /targets,
        GET RIG/acquisition, GET RIG/health, GET RIG/setup, GET RIG/simulator, GET RIG/events,
        GET RIG/results, GET RIG/results/export, GET RIG/trend, GET RIG/spectrum, GET RIG/forecast,
        GET RIG/results/nearest, GET RIG/waterfall,
        GET RIG/baselines, GET RIG/baselines/{version}, GET RIG/baselines/{version}/file,
        GET RIG/jobs, GET RIG/takes, GET RIG/takes/{take}, GET RIG/inspections, GET RIG/coverage,
        GET RIG/recordings, GET RIG/recordings/{recording}, GET RIG/frequency-response,
        GET RIG/campaigns, GET RIG/campaigns/{campaign}, GET RIG/campaigns/{campaign}/archive,
    """,
    "responder operator": """
        POST /alarms/{alarm}/acknowledge, POST /alarms/{alarm}/shelve,
        POST /alarms/{alarm}/unshelve, POST RIG/acquisition, POST RIG/events, POST RIG/inspections,
    """,
    "operator": """
        GET /audit, GET /tokens, POST /tokens, POST /reload, DELETE /tokens/{name},
        PATCH RIG/simulator, PUT RIG/maintenance, DELETE RIG/maintenance,
        POST RIG/baselines, POST RIG/baselines/retrain, POST RIG/baselines/import,
        POST RIG/baselines/{version}/activate, POST RIG/baselines/{version}/rescore,
        POST RIG/takes, PUT RIG/takes/{take}/label, POST RIG/takes/{take}/confirm,
        DELETE RIG/takes/{take}, POST RIG/takes/{take}/bring-back,
        POST RIG/campaigns, POST RIG/campaigns/outline, DELETE RIG/campaigns/{campaign},
        POST RIG/campaigns/{campaign}/go, POST RIG/campaigns/{campaign}/skip,
        POST RIG/campaigns/{campaign}/abandon,
        POST /deliveries/{delivery}/replay, POST /deliveries/{delivery}/dismiss,
        POST /targets/{target}/test, POST /targets/{target}/replay, POST /targets/{target}/dismiss,
    """,
    "operator worker": "POST RIG/segments, POST RIG/gaps",
    "worker": "POST RIG/worker, GET RIG/worker/simulator",
}
"""By the roles that may call them. Every route must be named here."""


def test_every_route_with_every_role_and_with_none(make_bench):
    bench = make_bench()
    bench.plant.stopping.set()  # So that the live stream ends at once.
    tokens = {
        role: bench.post("/api/v1/tokens", name="bench" if role == "worker" else role, role=role)
        for role in get_args(Role)
    }
    del bench.client.headers["Authorization"]
    allowed = {
        route.strip(): roles.split()
        for roles, routes in ROUTES.items()
        for route in routes.strip(", \n").split(",")
    }
    routes = {
        f"{method.upper()} {path}".replace("/api/v1", "").replace("/rigs/{rig}", "RIG"): path
        for path, methods in bench.app.openapi()["paths"].items()
        for method in methods
    }
    assert routes.keys() - PUBLIC == allowed.keys(), "say in ROUTES who may call each route"
    for route, roles in allowed.items():
        method = route.split()[0]
        url = re.sub(r"{\w+}", "1", routes[route].replace("{rig}", "bench"))
        for headers in ({}, {"Authorization": "Bearer wrong"}):
            assert bench.client.request(method, url, headers=headers).status_code == 401, url
        for role, issued in tokens.items():
            headers = {"Authorization": f"Bearer {issued['token']}"}
            reply = bench.client.request(method, url, headers=headers)
            assert (reply.status_code != 403) == (role in roles), (role, route)
            assert reply.status_code not in (401, 500), (role, route)


def test_a_revoked_token_stops_working_and_none_is_stored_or_listed(make_bench):
    bench = make_bench()
    token = bench.post("/api/v1/tokens", name="screen", role="viewer")["token"]
    headers = {"Authorization": f"Bearer {token}"}
    assert bench.client.get(f"{RIG}/health", headers=headers).status_code == 200
    assert token not in bench.client.get("/api/v1/tokens").text
    assert not any(
        token.encode() in file.read_bytes() for file in bench.config.data_dir.glob("*.db*")
    )
    bench.client.delete("/api/v1/tokens/screen").raise_for_status()
    assert bench.client.get(f"{RIG}/health", headers=headers).status_code == 401


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8000", 200),
        ("127.0.0.1", 200),
        ("[::1]:8000", 200),
        ("example.org", 401),
        ("localhost.example.org", 401),
    ],
)
def test_the_demo_lets_reads_through_from_loopback_names_only(make_bench, host, status):
    with TestClient(create_app(make_bench().plant, Access(open_reads=True))) as client:
        assert client.get(f"{RIG}/health", headers={"Host": host}).status_code == status
        assert client.post(f"{RIG}/baselines", headers={"Host": host}).status_code == 401


@pytest.mark.parametrize(("rigs", "reach"), [([], ["pump"]), (["fan", "bench"], ["bench", "fan"])])
def test_a_workers_token_acts_only_for_its_own_rigs(make_bench, rigs, reach):
    names = ["bench", "fan", "pump"]
    bench = make_bench(rigs=[{"name": n, "worker": "remote", "acquisition": {}} for n in names])
    token = bench.post("/api/v1/tokens", name="pump", role="worker", rigs=rigs)["token"]
    headers = {"Authorization": f"Bearer {token}"}
    report = {"worker_id": "w", "phase": "running", "revision": 1}
    for route, body in (("segments", None), ("gaps", None), ("worker", report)):
        replies = {
            n: bench.client.post(f"/api/v1/rigs/{n}/{route}", json=body, headers=headers)
            for n in names
        }
        assert [name for name, reply in replies.items() if reply.status_code != 403] == reach


@pytest.mark.parametrize(
    ("role", "cause"), [("worker", "no rig named 'fan'"), ("viewer", "only a worker's")]
)
def test_a_token_is_not_bound_by_mistake(make_bench, role, cause):
    request = {"name": "pump", "role": role, "rigs": ["fan"]}
    assert cause in make_bench().client.post("/api/v1/tokens", json=request).json()["detail"]
