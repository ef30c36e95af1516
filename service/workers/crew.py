"""The workers that this process runs, kept in line with the settings as those change."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.acquisition.worker.simulation import SimulatorLink
from boltwatch.service.workers.supervisor import Supervisor


class Assignment(NamedTuple):
    rig: str
    settings: AcquisitionSettings
    link: SimulatorLink


class Crew:
    """A worker is known by its folder, which stays the same when its rig is renamed."""

    def __init__(self) -> None:
        self.is_open = False
        """Only then is anyone hired."""
        # Replaced and never changed, so that a signal handler can read it without a lock.
        self._supervisors: dict[Path, Supervisor] = {}
        self._leaving: list[Supervisor] = []

    def dismiss_all_but(self, assignments: Mapping[Path, Assignment]) -> dict[str, bool]:
        """Ramp the others down together. Returns, for each rig, whether it was left at 0 V."""
        staying = {}
        for folder, supervisor in self._supervisors.items():
            if assignment := assignments.get(folder):
                supervisor.rig = assignment.rig
                if _is_same(assignment.settings, supervisor.settings):
                    staying[folder] = supervisor
        self._leaving = [one for at, one in self._supervisors.items() if at not in staying]
        self._supervisors = staying
        for supervisor in self._leaving:
            supervisor.begin_stop()
        return {supervisor.rig: supervisor.stop() for supervisor in self._leaving}

    def hire(self, assignments: Mapping[Path, Assignment]) -> None:
        """Start the workers that are missing. Raises `OSError` if a folder cannot be made."""
        for folder, (rig, settings, link) in assignments.items():
            if self.is_open and folder not in self._supervisors:
                supervisor = Supervisor(rig, settings, folder, link)
                supervisor.start()
                self._supervisors = self._supervisors | {folder: supervisor}
                if not self.is_open:  # A signal came meanwhile.
                    supervisor.begin_stop()

    def failed(self) -> list[str]:
        """The rigs whose worker nobody is looking after."""
        return [one.rig for one in self._supervisors.values() if not one.is_alive()]

    def begin_stop(self) -> None:
        self.is_open = False
        for supervisor in self._supervisors.values():
            supervisor.begin_stop()

    def stop(self) -> None:
        self.begin_stop()
        for supervisor in (*self._supervisors.values(), *self._leaving):
            supervisor.stop()


def _is_same(one: AcquisitionSettings, other: AcquisitionSettings) -> bool:
    return one is other or one.model_dump() == other.model_dump()
