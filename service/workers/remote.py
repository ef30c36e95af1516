"""The workers of one machine, for a service on another."""

import logging
import signal
import time
from collections.abc import Collection
from pathlib import Path

from boltwatch.rest.client import Client
from boltwatch.service.config.schema import Config, RigSettings, current_names, load_config
from boltwatch.service.errors import USER_ERRORS, RefusalError
from boltwatch.service.operation.hangup import Hangups
from boltwatch.service.store.folder_lock import make_data_dir
from boltwatch.service.workers.crew import Assignment, Crew
from boltwatch.service.workers.folders import assign_folders
from boltwatch.service.workers.http_link import HttpLink, connect

_POLL_S = 0.25
_RESTART_KEYS = ("data_dir", "remote")

_ENDING_SIGNALS = [one for one in signal.Signals if one.name in ("SIGINT", "SIGTERM", "SIGBREAK")]

_log = logging.getLogger(__name__)


def run_remote_workers(file: Path, only: Collection[str] = ()) -> None:
    """Run until Ctrl-C, SIGTERM or a closed terminal. The workers wait for the service."""
    config = load_config(file)
    if config.remote is None:
        raise RefusalError("set remote.url to the address of the service")
    if not _remote_rigs(config, only):
        raise RefusalError("the remote rigs are all retired")
    with connect(str(config.remote.url), config.remote.ca_file) as client:
        make_data_dir(config.data_dir)
        _Outpost(file, config, only, client).run_until_interrupted()


class _Outpost:
    def __init__(self, file: Path, config: Config, only: Collection[str], client: Client) -> None:
        self._file, self._first, self._only, self._client = file, config, only, client
        self._crew = Crew()
        self._links: dict[Path, HttpLink] = {}

    def run_until_interrupted(self) -> None:
        received: list[int] = []  # Only noted, so that a second signal cannot cut the ramp short.
        for number in _ENDING_SIGNALS:
            signal.signal(number, lambda caught, _frame: received.append(caught))
        hangups = Hangups()
        hangups.listen()
        self._crew.is_open = True
        try:
            self._apply(self._first)
            while not (received or hangups.has_lost_terminal()):
                if self._crew.failed():
                    raise RuntimeError("a supervisor has failed")
                if hangups.take_request():
                    self._reload()
                time.sleep(_POLL_S)
            _log.info("stopping on %s", signal.Signals(received[0]).name if received else "SIGHUP")
        finally:
            self._crew.stop()

    def _reload(self) -> None:
        try:
            config = load_config(self._file)
            self._apply(config)
        except (*USER_ERRORS, OSError) as error:
            _log.error("SIGHUP asked for a reload, which failed: %s", error)
            return
        waiting = [k for k in _RESTART_KEYS if getattr(config, k) != getattr(self._first, k)]
        if waiting:
            _log.warning("these keys apply only at a restart: %s", ", ".join(waiting))

    def _apply(self, config: Config) -> None:
        rigs = _remote_rigs(config, self._only)
        folders = assign_folders(self._first.data_dir, config.rigs, keep=True)
        assignments = {}
        for rig in rigs:
            assert rig.acquisition
            link = self._links.setdefault(folders[rig.name], HttpLink(self._client, rig.name))
            link.rig, link.max_unsupervised_s = rig.name, rig.acquisition.max_unsupervised_s
            assignments[folders[rig.name]] = Assignment(rig.name, rig.acquisition, link)
        self._crew.dismiss_all_but(assignments)
        self._crew.hire(assignments)
        names = ", ".join(rig.name for rig in rigs) or "nothing"
        _log.info("acquiring %s for %s", names, self._client.url)


def _remote_rigs(config: Config, only: Collection[str]) -> list[RigSettings]:
    rigs = [rig for rig in config.rigs if rig.acquisition and rig.worker == "remote"]
    if not rigs:
        raise RefusalError('no rig has both worker = "remote" and an acquisition table')
    names = current_names(rigs)
    if unknown := [name for name in only if name not in names]:
        known = ", ".join(rig.name for rig in rigs)
        raise RefusalError(f"{unknown[0]!r} is not one of the remote rigs: {known}")
    chosen = {names[name] for name in only or names}
    return [rig for rig in rigs if rig.name in chosen and not rig.retired]
