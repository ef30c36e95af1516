import re

import pytest
from fastapi.testclient import TestClient

from boltwatch.service.api.app import create_app
from boltwatch.service.api.gate import Access
from tests.service.bench import RIG

PUBLIC = {"/healthz", "/readyz"}
EXCEPTIONS = {
    "GET /api/v1/me": {"viewer", "operator", "worker"},
    "GET /api/v1/audit": {"operator"},
    "GET /api/v1/tokens": {"operator"},
    "POST /api/v1/rigs/{rig}/segments": {"operator", "worker"},
    "POST /api/v1/rigs/{rig}/gaps": {"operator", "worker"},
    "POST /api/v1/rigs/{rig}/worker": {"worker"},
    "GET /api/v1/rigs/{rig}/worker/simulator": {"worker"},
}


def test_every_route_with_every_role_and_with_none(make_bench):
    bench = make_bench()
    bench.plant.stopping.set()  # So that the live stream ends at once.
    tokens = {
        role: bench.post("/api/v1/tokens", name=name, role=role)["token"]
        for name, role in (("screen", "viewer"), ("shift", "operator"), ("bench", "worker"))
    }
    del bench.client.headers["Authorization"]
    routes = [
        (method.upper(), path)
        for path, methods in bench.app.openapi()["paths"].items()
        for method in methods
        if path not in PUBLIC
    ]
    assert len(routes) > 35
    for method, path in routes:
        url = re.sub(r"{\w+}", "1", path.replace("{rig}", "bench"))
        usual = {"viewer", "operator"} if method == "GET" else {"operator"}
        allowed = EXCEPTIONS.get(f"{method} {path}", usual)
        for headers in ({}, {"Authorization": "Bearer wrong"}):
            assert bench.client.request(method, url, headers=headers).status_code == 401, url
        for role, token in tokens.items():
            reply = bench.client.request(method, url, headers={"Authorization": f"Bearer {token}"})
            assert (reply.status_code != 403) == (role in allowed), (role, method, url)
            assert reply.status_code not in (401, 500), (role, method, url)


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
    for route in ("segments", "gaps", "worker"):
        replies = {
            n: bench.client.post(f"/api/v1/rigs/{n}/{route}", headers=headers) for n in names
        }
        assert [name for name, reply in replies.items() if reply.status_code != 403] == reach


@pytest.mark.parametrize(
    ("role", "cause"), [("worker", "no rig named 'fan'"), ("viewer", "only a worker's")]
)
def test_a_token_is_not_bound_by_mistake(make_bench, role, cause):
    request = {"name": "pump", "role": role, "rigs": ["fan"]}
    assert cause in make_bench().client.post("/api/v1/tokens", json=request).json()["detail"]
