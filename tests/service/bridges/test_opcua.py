import asyncio
import json
import socket
import time
from contextlib import asynccontextmanager
from datetime import UTC, datetime

import pytest
from asyncua import Client, ua
from asyncua.crypto.cert_gen import setup_self_signed_certificate
from asyncua.crypto.security_policies import SecurityPolicyBasic256Sha256
from cryptography.x509.oid import ExtendedKeyUsageOID

from boltwatch.service.bridges.board import Board, Update
from boltwatch.service.bridges.opcua.server import RigServer
from boltwatch.service.bridges.opcua.setup import OpcUaSetup
from boltwatch.service.bridges.opcua.values import known_values
from boltwatch.service.config.bridges import OpcUaSettings
from boltwatch.service.errors import RefusalError
from boltwatch.service.rigs.health import health_of
from boltwatch.service.rigs.reading import Reading
from tests.service.processes import free_port

NOW = datetime(2026, 3, 2, tzinfo=UTC)
TORQUE = {"estimate_nm": 0.7, "low_nm": 0.6, "high_nm": 0.8, "in_calibrated_range": True}


def healthy(**torque):
    latest = {"time": "2026-03-01T12:00:00Z", "score": 0.25, "torque": TORQUE | torque}
    return Reading(json.dumps({"reason": "Fine.", "latest": latest, "alarms": []}), "healthy", True)


def good_values(bench):
    (health,) = health_of([bench.plant.rig("bench")])
    values = known_values(health.as_reading(), NOW)
    assert values["State"].Value.Value == health.state
    return {name: one.Value.Value for name, one in values.items() if one.StatusCode.is_good()}


def test_only_fresh_judged_data_is_good_and_an_alarm_outlasts_it(make_bench):
    bench = make_bench()
    bench.upload()
    assert good_values(bench) == {}
    good = good_values(bench.commission())
    assert (good["State"], good["JointAlarm"], good["ActiveAlarms"]) == ("healthy", False, "")
    assert good["Score"] == bench.health()["latest"]["score"]
    assert "TorqueNm" not in good
    bench.upload_invalid()
    assert good_values(bench) == {}
    bench.upload()
    bench.clock.advance(301)
    assert good_values(bench) == {}

    bench.upload(10, looseness=1)
    assert good_values(bench)["Score"] > 1
    bench.wait(301)
    good = good_values(bench)
    assert (good["State"], good["JointAlarm"], "Score" in good) == ("alarm", True, False)
    assert (good["ActiveAlarms"], good["UnacknowledgedAlarms"]) == ("joint,stale", 2)


def test_a_torque_beyond_its_calibration_is_uncertain():
    value = known_values(healthy(in_calibrated_range=False), NOW)["TorqueNm"]
    assert (value.Value.Value, value.StatusCode.name) == (0.7, "UncertainEngineeringUnitsExceeded")


async def make_pair(folder, name):
    key, certificate = folder / f"{name}.pem", folder / f"{name}.der"
    uses = [ExtendedKeyUsageOID.CLIENT_AUTH, ExtendedKeyUsageOID.SERVER_AUTH]
    await setup_self_signed_certificate(key, certificate, f"urn:{name}", "localhost", uses, {})
    return certificate, key


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


@asynccontextmanager
async def serving(settings, board):
    async def keep_stepping():
        while True:
            await server.step()

    server = RigServer(OpcUaSetup.of(settings), board)
    await server.build()
    with socket.create_server(("127.0.0.1", settings.port)):
        stepping = asyncio.create_task(keep_stepping())
        await until(lambda: "cannot listen" in server.trouble)
    server._retry_s = 0
    await until(lambda: server.trouble is None)
    try:
        yield server
    finally:
        stepping.cancel()
        await server.close()


def show(board, *rigs, failure=None):
    board.take(Update(time.monotonic(), rigs, dict.fromkeys(rigs, healthy()), failure))


async def check_that_it_only_reads(client, score):
    objects = client.nodes.objects
    diagnostics = client.get_node(ua.ObjectIds.Server_ServerDiagnostics_EnabledFlag)
    for attempt, refusal in [
        (score.write_value(9.0), "BadNotWritable"),
        (diagnostics.write_value(True), "BadNotWritable"),
        (client.nodes.server.call_method("0:GetMonitoredItems", 1), "BadNotExecutable"),
        (objects.add_folder(2, "mine"), "BadUserAccessDenied"),
        (client.delete_nodes([score]), "BadUserAccessDenied"),
        (client.register_server(client_as_server(client)), "BadServiceUnsupported"),
    ]:
        with pytest.raises(ua.UaStatusCodeError, match=refusal):
            await attempt


def client_as_server(client):
    class Other:
        product_uri = name = "other"
        endpoint, application_type = client.server_url, ua.ApplicationType.Server

        def get_application_uri(self):
            return "urn:other"

    return Other()


async def check_that_it_follows_the_board(client, score, board):
    class Keeper(list):
        def datachange_notification(self, _node, _value, data):
            self.append(data.monitored_item.Value.StatusCode.name)

    value = await score.read_data_value()
    assert (value.Value.Value, value.SourceTimestamp) == (
        0.25,
        datetime(2026, 3, 1, 12, tzinfo=UTC),
    )
    assert value.ServerTimestamp > value.SourceTimestamp
    subscription = await client.create_subscription(10, heard := Keeper())
    handle = await subscription.subscribe_data_change(score)
    (revised,) = await subscription.modify_monitored_item(handle, 10, new_queuesize=10**6)
    assert revised.RevisedQueueSize == 100
    show(board, "泵 #1", "b", failure="The store is down.")
    await until(lambda: heard == ["Good", "BadNoCommunication"])
    assert await client.get_node(ua.ObjectIds.Server_ServiceLevel).read_value() == 1
    show(board, "b", "c")
    await until(lambda: heard[-1] == "BadNodeIdUnknown" and not board.due)
    rigs = await (await client.nodes.objects.get_child("2:Rigs")).get_children()
    assert [rig.nodeid.Identifier for rig in rigs] == ["b", "c"]


@pytest.mark.slow
def test_a_secure_server_admits_one_login_over_encryption_and_only_to_read(tmp_path, monkeypatch):
    # As a client would that stays on the discovery's channel, whatever the endpoints offer.
    monkeypatch.setattr(Client, "find_endpoint", staticmethod(lambda offered, *_: offered[0]))

    async def connect(username=None, password="", *, encrypts=True):
        client = Client(f"opc.tcp://127.0.0.1:{settings.port}", timeout=60)
        client.application_uri = "urn:client"
        if username:
            client.set_user(username)
            client.set_password(password)
        if encrypts:
            await client.set_security(SecurityPolicyBasic256Sha256, *own_pair)
        else:
            client._encrypt_password = lambda password, _: (password.encode(), None)
        return client

    async def visit():
        show(board := Board(), "泵 #1", "b")
        async with serving(settings, board):
            endpoints = await (await connect(encrypts=False)).connect_and_get_server_endpoints()
            assert {one.SecurityMode.name for one in endpoints} == {"SignAndEncrypt"}
            assert {one.Server.ApplicationUri for one in endpoints} == {"urn:server"}
            assert {t.TokenType.name for e in endpoints for t in e.UserIdentityTokens} == {
                "UserName"
            }
            for client in (
                await connect(),
                await connect("admin", "wrong"),
                await connect("other", "sésame"),
                await connect("admin", "sésame", encrypts=False),
            ):
                with pytest.raises(ua.UaStatusCodeError, match=r"AccessDenied|TokenRejected"):
                    await client.connect()
            async with await connect("admin", "sésame") as client:
                assert len(client.uaclient.protocol.authentication_token.Identifier) == 32
                score = client.get_node("ns=2;s=泵 #1/Score")
                await check_that_it_only_reads(client, score)
                await check_that_it_follows_the_board(client, score, board)

    certificate, key = asyncio.run(make_pair(tmp_path, "server"))
    own_pair = asyncio.run(make_pair(tmp_path, "client"))
    settings = OpcUaSettings(
        port=free_port(),
        tls_certificate=certificate,
        tls_key=key,
        username="admin",
        password="sésame",
    )
    with pytest.raises(RefusalError, match="the key is not the certificate's"):
        OpcUaSetup.of(settings.model_copy(update={"tls_key": own_pair[1]}))
    asyncio.run(visit())
