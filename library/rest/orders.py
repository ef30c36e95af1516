"""Start, stop or reset a rig of a running service, and see that its worker did so."""

import logging
import time
from typing import Literal

from pydantic import BaseModel

from boltwatch.records.errors import BadInputError
from boltwatch.rest.connection import Connection
from boltwatch.rest.errors import NotConfirmedError, ServiceRefusedError, ServiceUnavailableError
from boltwatch.rest.replies import Acquisition

Action = Literal["start", "stop", "reset"]

_POLL_S = 0.25
_USUAL_STOP_S = 5

_log = logging.getLogger(__name__)


class _Shaker(BaseModel):
    rig: str


class _Shakers(BaseModel):
    items: list[_Shaker]


def give_order(service: Connection, rig: str | None, action: Action, wait_s: float) -> Acquisition:
    """A stop is sent again and again until it is confirmed, and any other order once."""
    began_s = time.monotonic()
    state = trouble = None
    owes_warning = action == "stop"
    while True:
        try:
            rig = rig or _only_rig(service)
            order = action if action == "stop" or not state else None
            state, trouble = _exchange(service, rig, order), None
        except (ServiceRefusedError, ServiceUnavailableError) as error:
            if not state and (action != "stop" or isinstance(error, ServiceRefusedError)):
                raise
            if action == "stop" and not trouble:
                _log.warning("The shaker may still be running, since %s. Trying again.", error)
            trouble = str(error)
        waited_s = time.monotonic() - began_s
        if (state and not state.pending) or waited_s >= wait_s:
            break
        if owes_warning and not trouble and waited_s >= _USUAL_STOP_S:
            _log.warning("The shaker may still be running: its worker has not yet confirmed 0 V.")
            owes_warning = False
        time.sleep(_POLL_S)
    if state is None:
        raise ServiceUnavailableError(f"the stop did not get through: {trouble}")
    if state.pending:
        caution = ", so the shaker may still be running" if action == "stop" else ""
        because = f": {reason}" if (reason := trouble or state.reason) else ""
        raise NotConfirmedError(f"{rig} has not confirmed the {action}{caution}{because}")
    if action != "stop" and (state.phase == "aborted" or state.run != (action == "start")):
        raise NotConfirmedError(str(state))
    return state


def _exchange(service: Connection, rig: str, action: Action | None) -> Acquisition:
    method, body = ("POST", {"action": action}) if action else ("GET", None)
    state = service.ask(Acquisition, method, "rigs", rig, "acquisition", json=body)
    return state.model_copy(update={"rig": rig})


def _only_rig(service: Connection) -> str:
    names = [one.rig for one in service.ask(_Shakers, "GET", "shakers").items]
    if not names:
        raise BadInputError("every rig takes uploads only: none has a worker or device")
    if len(names) > 1:
        raise BadInputError(f"name one of the rigs: {', '.join(names)}")
    return names[0]
