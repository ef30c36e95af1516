"""A simulated rig's controls. Its worker asks for their state, and follows it."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError
from sqlalchemy import Connection, select, update

from boltwatch.acquisition.backends.settings import Simulation
from boltwatch.acquisition.backends.simulator.state import SimulatorState
from boltwatch.records.errors import BadInputError
from boltwatch.service.errors import describe_invalid
from boltwatch.service.rigs.rig import Rig, RigEdit
from boltwatch.service.rigs.shaker import ShakerControl
from boltwatch.service.store.tables import rigs

_SET_BY_THE_DEMO = {"torque_nm", "bolt_torques_nm", "speed_rpm"}


class Simulator(BaseModel):
    state: SimulatorState
    adjusted_by_hand: bool = False
    """Someone has set a bolt's torque or the speed, so the demo leaves them alone."""


@dataclass(frozen=True)
class SimulatorControl:
    rig: Rig
    simulation: Simulation
    shaker: ShakerControl

    def read(self) -> Simulator:
        with self.rig.database.read() as connection:
            return self.load(connection)

    def adjust(self, changes: dict[str, Any], actor: str | None) -> SimulatorState:
        """What the demo does by itself has no actor, and is not logged."""
        if unknown := sorted(changes.keys() - SimulatorState.model_fields.keys()):
            raise BadInputError(f"{unknown[0]}: unknown key")
        # A blow changes no condition. Under new orders, a take would pass over its own hit.
        is_blow = changes.keys() == {"hammer_blows"}
        with self.rig.edit() if is_blow else self.shaker.reissuing_orders() as edit:
            return self.adjust_within(edit, changes, actor)

    def adjust_within(
        self, edit: RigEdit, changes: dict[str, Any], actor: str | None
    ) -> SimulatorState:
        """For an edit that also gives the worker new orders."""
        stored = self.load(edit.connection)
        if actor is None and stored.adjusted_by_hand:
            return stored.state
        try:
            stored.state = state = stored.state.changed(**changes)
        except ValidationError as error:
            raise BadInputError(describe_invalid(error.errors())) from error
        self.simulation.design.check(state)
        if actor:
            stored.adjusted_by_hand |= bool(changes.keys() & _SET_BY_THE_DEMO)
            edit.log("simulator.adjusted", actor, **state.model_dump(include=set(changes)))
        own_row = update(rigs).where(rigs.c.id == self.rig.id)
        edit.connection.execute(own_row.values(simulator=stored.model_dump_json()))
        return state

    def load(self, connection: Connection) -> Simulator:
        stored = connection.scalar(select(rigs.c.simulator).where(rigs.c.id == self.rig.id))
        if stored is None:
            return Simulator(state=self.simulation.state)
        simulator = Simulator.model_validate_json(stored)
        simulator.state = self._fitted(simulator.state)
        return simulator

    def _fitted(self, stored: SimulatorState) -> SimulatorState:
        """The design may have changed since. What no longer fits it is as configured."""
        state = self.simulation.state
        for name, value in stored:
            with suppress(BadInputError):
                self.simulation.design.check(wanted := state.model_copy(update={name: value}))
                state = wanted
        return state


def set_up_simulator(rig: Rig, control: SimulatorControl | None) -> None:
    """It begins as configured, and carries on across restarts while its rig stays simulated."""
    first = control and Simulator(state=control.simulation.state).model_dump_json()
    is_due = rigs.c.simulator.is_(None) if control else rigs.c.simulator.is_not(None)
    with rig.database.write() as connection:
        connection.execute(update(rigs).where(rigs.c.id == rig.id, is_due).values(simulator=first))
