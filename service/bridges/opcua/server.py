"""Keeps a node for each rig on an OPC UA server, in a process of its own."""

import asyncio
import logging
import os
import time
from dataclasses import replace
from importlib.metadata import version
from typing import cast

from asyncua import Node, Server, ua

from boltwatch.acquisition.children import Pipe
from boltwatch.service.bridges.board import STARTING, Board, ServiceLine
from boltwatch.service.bridges.opcua.guard import ReadOnlyServer
from boltwatch.service.bridges.opcua.setup import OpcUaSetup
from boltwatch.service.bridges.opcua.values import VARIABLES, known_values, unknown_values
from boltwatch.service.clock import utc_now
from boltwatch.service.operation.event_loop import new_event_loop

NAMESPACE = "urn:boltwatch"
_INDEX = ua.Int16(2)
"""The first namespace after the standard's and the server's own."""
_ENCRYPTED = [
    ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt,
    ua.SecurityPolicyType.Aes128Sha256RsaOaep_SignAndEncrypt,
    ua.SecurityPolicyType.Aes256Sha256RsaPss_SignAndEncrypt,
]
_STEP_S = 0.05
_RETRY_S = 2.0
_LAST_WORDS_S = 1.0
"""For subscribers to collect the Bad values, before their connections end."""
_MAX_REQUEST_BYTES = 4 * 2**20
_FULL_SERVICE, _NO_DATA = 255, 1


def main(setup: OpcUaSetup, pipe: Pipe, lifeline: Pipe) -> None:
    logging.getLogger("asyncua").setLevel(logging.CRITICAL)  # Each client's mistake is an error.
    board = Board()
    with asyncio.Runner(loop_factory=new_event_loop) as runner:
        runner.run(_serve(RigServer(setup, board), ServiceLine(pipe, lifeline, board)))
    os._exit(0)  # Taking the address space apart would keep a stopping service waiting.


async def _serve(server: "RigServer", line: ServiceLine) -> None:
    await server.build()
    while line.attend(server.trouble):
        await server.step()
    until_s = time.monotonic() + _LAST_WORDS_S
    while server.has_clients and time.monotonic() < until_s:
        await server.step()
    await server.close()


class RigServer:
    def __init__(self, setup: OpcUaSetup, board: Board) -> None:
        self.trouble: str | None = STARTING
        self._setup = setup
        self._board = board
        self._inner = ReadOnlyServer(setup.security)
        self._server = Server(self._inner)
        self._folder = self._server.get_node(ua.NumericNodeId(ua.Int32(1), _INDEX))
        self._shown: set[str] = set()
        self._level = _FULL_SERVICE
        self._retry_s = 0.0

    @property
    def has_clients(self) -> bool:
        return bool(self._inner.asyncio_transports)

    async def build(self) -> None:
        server, setup = self._server, self._setup
        await server.init()
        host = f"[{setup.host}]" if ":" in setup.host else setup.host
        server.set_endpoint(f"opc.tcp://{host}:{setup.port}")
        server.name, server.product_uri = "Boltwatch", NAMESPACE
        server.application_type = ua.ApplicationType.Server
        server.limits.max_message_size = _MAX_REQUEST_BYTES
        await server.set_application_uri(setup.application_uri)
        await server.set_build_info(NAMESPACE, "", server.name, version("boltwatch"), "", utc_now())
        server.set_security_policy(
            _ENCRYPTED if setup.security else [ua.SecurityPolicyType.NoSecurity]
        )
        if setup.security:
            await server.load_certificate(setup.security.certificate_der, "der")
            await server.load_private_key(setup.security.key_der, format="der")
        namespaces = server.nodes.namespace_array
        await namespaces.write_value([*await namespaces.read_value(), NAMESPACE])
        await server.nodes.objects.add_folder(self._folder.nodeid, ua.QualifiedName("Rigs", _INDEX))

    async def step(self) -> None:
        """Clients are served between steps, however many rigs are due."""
        board, until_s = self._board, time.monotonic() + _STEP_S
        while board.due and time.monotonic() < until_s:
            rig, _ = board.due.popitem(last=False)
            await (self._show(rig) if rig in board.rigs else self._remove(rig))
        if (level := _NO_DATA if board.blindness else _FULL_SERVICE) != self._level:
            self._level, node = level, self._server.get_node(ua.ObjectIds.Server_ServiceLevel)
            await node.write_value(level, ua.VariantType.Byte)
        # A client that came sooner would be told that its nodes do not exist.
        if self.trouble and board.heard_s is not None and self._shown.issuperset(board.rigs):
            await self._listen()
        self._inner.drop_slow_clients()
        await asyncio.sleep(0.005 if board.due else _STEP_S)

    async def close(self) -> None:
        if self._server.bserver and not self.trouble:
            await self._server.bserver.stop()

    async def _listen(self) -> None:
        if time.monotonic() < self._retry_s:
            return
        server, setup = self._server, self._setup
        try:
            # Starting twice would list each endpoint twice, so the port is tried first.
            loop = asyncio.get_running_loop()
            (await loop.create_server(asyncio.Protocol, setup.host, setup.port)).close()
        except OSError as error:
            cause = str(error.strerror).rpartition(": ")[2]
            self.trouble = f"it cannot listen on {setup.host}:{setup.port} ({cause})"
            self._retry_s = time.monotonic() + _RETRY_S
        else:
            await server.start()
            self.trouble = None

    async def _show(self, rig: str) -> None:
        if rig not in self._shown:
            await self._add(rig)
        reading, now = self._board.reading(rig), utc_now()
        reason = self._board.blindness or ""
        values = known_values(reading, now) if reading else unknown_values(reason, now)
        for name, value in values.items():
            node_id = _node_id(rig, name)
            old = self._inner.read_attribute_value(node_id)
            is_measured = (
                value.SourceTimestamp != now and value.SourceTimestamp != old.SourceTimestamp
            )
            if is_measured or (old.Value, old.StatusCode) != (value.Value, value.StatusCode):
                stamped = replace(value, ServerTimestamp=cast(ua.DateTime, now))
                await self._inner.write_attribute_value(node_id, stamped)

    async def _add(self, rig: str) -> None:
        parent = await self._folder.add_object(_node_id(rig), ua.QualifiedName(rig, _INDEX))
        items = [_variable(parent, rig, name) for name in VARIABLES]
        for result in await self._inner.isession.add_nodes(items):
            result.StatusCode.check()
        self._shown.add(rig)

    async def _remove(self, rig: str) -> None:
        if rig not in self._shown:
            return
        self._shown.remove(rig)
        await self._folder.delete_reference(
            self._server.get_node(_node_id(rig)), ua.ObjectIds.Organizes
        )
        # Asyncua would otherwise search every node for references, which only the folder had.
        node_ids = [*(_node_id(rig, name) for name in VARIABLES), _node_id(rig)]
        items = [ua.DeleteNodesItem(one, DeleteTargetReferences=False) for one in node_ids]
        await self._inner.isession.delete_nodes(ua.DeleteNodesParameters(items))


def _node_id(*path: str) -> ua.NodeId:
    """No rig's name has a slash, so no two of these are the same."""
    return ua.StringNodeId(ua.String("/".join(path)), _INDEX)


def _variable(parent: Node, rig: str, name: str) -> ua.AddNodesItem:
    kind, description = VARIABLES[name]
    attributes = ua.VariableAttributes(
        DisplayName=ua.LocalizedText(name),
        Description=ua.LocalizedText(description),
        DataType=ua.NodeId(ua.Int32(kind.value)),
        ValueRank=ua.ValueRank.Scalar,
        AccessLevel=ua.AccessLevel.CurrentRead.mask,
        UserAccessLevel=ua.AccessLevel.CurrentRead.mask,
    )
    return ua.AddNodesItem(
        ParentNodeId=parent.nodeid,
        ReferenceTypeId=ua.NodeId(ua.Int32(ua.ObjectIds.HasComponent)),
        RequestedNewNodeId=_node_id(rig, name),
        BrowseName=ua.QualifiedName(name, _INDEX),
        NodeClass=ua.NodeClass.Variable,
        NodeAttributes=attributes,
        TypeDefinition=ua.NodeId(ua.Int32(ua.ObjectIds.BaseDataVariableType)),
    )
