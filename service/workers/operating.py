"""Start, stop or reset a rig of a running service, and see that its worker did so."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError

from boltwatch.acquisition.worker.messages import LinkError
from boltwatch.service.config.loading import load_config
from boltwatch.service.errors import RefusalError
from boltwatch.service.workers.client import RefusedError, ServiceClient

_POLL_S = 0.25


@dataclass(frozen=True)
class Outcome:
    is_confirmed: bool
    description: str


class _Acquisition(BaseModel):
    run: bool
    pending: bool
    phase: str | None = None
    reason: str | None = None


class _Shaker(BaseModel):
    rig: str


class _Shakers(BaseModel):
    items: list[_Shaker]


def configured_client(path: Path) -> ServiceClient:
    """For the service that a configuration file sends to, or else the one that it runs."""
    config = load_config(path)
    if config.remote:
        return ServiceClient(str(config.remote.url), config.remote.ca_file)
    return ServiceClient(config.service_url, config.server.tls_certificate, is_local=True)


def operate(
    client: ServiceClient,
    rig: str | None,
    action: str,
    wait_s: float,
    warn: Callable[[str], None],
) -> Outcome:
    """A stop is sent again and again until it is confirmed, and any other order once.

    Raises `RefusalError` or `BadInputError` if the service does not take the order.
    """
    deadline_s = time.monotonic() + wait_s
    state = trouble = None
    while True:
        try:
            rig = rig or _only_rig(client)
            order = action if action == "stop" or not state else None
            state, trouble = _ask(client, rig, order), None
        except LinkError as error:
            if not state and (action != "stop" or isinstance(error, RefusedError)):
                raise RefusalError(str(error)) from error
            if action == "stop" and not trouble:
                warn(f"The shaker may still be running, since {error}. Trying again.")
            trouble = str(error)
        except ValidationError as error:
            raise RefusalError(f"{client.url} does not answer as Boltwatch does") from error
        if (state and not state.pending) or time.monotonic() >= deadline_s:
            break
        time.sleep(_POLL_S)
    if state is None:
        raise RefusalError(f"the stop did not get through: {trouble}")
    return _outcome(f"{rig}", action, state, trouble)


def _ask(client: ServiceClient, rig: str, action: str | None) -> _Acquisition:
    route = ("rigs", rig, "acquisition")
    if action is None:
        return _Acquisition.model_validate(client.call("GET", *route))
    return _Acquisition.model_validate(client.call("POST", *route, json={"action": action}))


def _outcome(rig: str, action: str, state: _Acquisition, trouble: str | None) -> Outcome:
    reason = trouble or state.reason
    because = f": {reason}" if reason else ""
    if state.pending:
        caution = ", so the shaker may still be running" if action == "stop" else ""
        return Outcome(False, f"{rig} has not confirmed the {action}{caution}{because}")
    has_failed = action != "stop" and (state.phase == "aborted" or state.run != (action == "start"))
    return Outcome(not has_failed, f"{rig} is {state.phase}{because}")


def _only_rig(client: ServiceClient) -> str:
    names = [one.rig for one in _Shakers.model_validate(client.call("GET", "shakers")).items]
    if not names:
        raise RefusalError("every rig takes uploads only: none has a worker or device")
    if len(names) > 1:
        raise RefusalError(f"name one of the rigs: {', '.join(names)}")
    return names[0]
