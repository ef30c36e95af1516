"""Requests made up from the service's own OpenAPI document never meet a server error."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis.strategies import one_of
from schemathesis import GenerationMode

from tests.service.bench import RIG, TOKEN

RIGS = [
    {"name": "bench", "commissioning_segments": 30},
    {"name": "far", "worker": "remote", "acquisition": {}},
]
ACQUIRING = ("/acquisition", "/simulator", "/worker")


@pytest.mark.slow
def test_no_request_meets_a_server_error(make_bench):
    bench = make_bench(rigs=RIGS).commission()
    bench.upload(30, looseness=1)
    assert bench.get(f"{RIG}/health")["state"] == "alarm"
    worker_token = bench.post("/api/v1/tokens", name="bench", role="worker")["token"]
    schema = schemathesis.openapi.from_dict(bench.app.openapi())
    statuses = []

    for found in schema.get_all_operations():
        operation = found.ok()
        # The one does not end, and the other is right to say 503 while no worker runs.
        if operation.path.endswith(("/stream", "/readyz")):
            continue
        rig = "far" if operation.path.endswith(ACQUIRING) else "bench"
        token = worker_token if "/worker" in operation.path else TOKEN
        statuses += send_cases(bench.client, operation, rig, token)

    assert not [(label, status) for label, status in statuses if status >= 500]
    # Refusals alone would prove little.
    assert len({label for label, status in statuses if status < 300}) >= 35


def send_cases(client, operation, rig, token):
    statuses = []

    @settings(max_examples=6, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(one_of([operation.as_strategy(mode) for mode in GenerationMode]))
    def send(case):
        known = {"rig": rig, "target": "hook"}
        case.path_parameters = {k: known.get(k, v) for k, v in case.path_parameters.items()}
        request = case.as_transport_kwargs(base_url=str(client.base_url))
        reply = client.request(
            request["method"],
            request["url"],
            params=request.get("params"),
            json=request.get("json"),
            content=request.get("data") or None,
            headers={"Authorization": f"Bearer {token}"},
        )
        statuses.append((operation.label, reply.status_code))

    send()
    return statuses
