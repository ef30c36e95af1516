"""The workers of one machine, for a service on another."""

import logging
import signal
import time
from collections.abc import Collection

from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.service.config.schema import Config
from boltwatch.service.errors import RefusalError
from boltwatch.service.store.folder_lock import make_data_dir
from boltwatch.service.workers.http_link import HttpLink, connect
from boltwatch.service.workers.supervisor import Supervisor, worker_folder

_STOP_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]
_POLL_S = 0.25

_log = logging.getLogger(__name__)


def run_remote_workers(config: Config, only: Collection[str] = ()) -> None:
    """Run until Ctrl-C, SIGTERM or SIGHUP. The service need not be up: the workers wait for it."""
    if config.remote is None:
        raise RefusalError("set remote.url to the address of the service")
    rigs = _remote_rigs(config, only)
    with connect(str(config.remote.url), config.remote.ca_file) as client:
        make_data_dir(config.data_dir)
        supervisors = [
            Supervisor(name, settings, worker_folder(config.data_dir, name), HttpLink(client, name))
            for name, settings in rigs.items()
        ]
        _log.info("acquiring %s for %s", ", ".join(rigs), client.url)
        _run_until_interrupted(supervisors)


def _remote_rigs(config: Config, only: Collection[str]) -> dict[str, AcquisitionSettings]:
    rigs = {r.name: r.acquisition for r in config.rigs if r.acquisition and r.worker == "remote"}
    if not rigs:
        raise RefusalError('no rig has both worker = "remote" and an acquisition table')
    if unknown := [name for name in only if name not in rigs]:
        raise RefusalError(f"{unknown[0]!r} is not one of the remote rigs: {', '.join(rigs)}")
    return {name: settings for name, settings in rigs.items() if not only or name in only}


def _run_until_interrupted(supervisors: list[Supervisor]) -> None:
    received: list[int] = []  # Only noted, so that a second signal cannot cut the ramp short.
    for number in _STOP_SIGNALS:
        # `nohup` asks for SIGHUP to be ignored. A shell ignores a background job's SIGINT unasked.
        if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda caught, _frame: received.append(caught))
    try:
        for supervisor in supervisors:
            supervisor.start()
        while not received:
            if not all(supervisor.is_alive() for supervisor in supervisors):
                raise RuntimeError("a supervisor has failed")
            time.sleep(_POLL_S)
        _log.info("stopping on %s", signal.Signals(received[0]).name)
    finally:
        for supervisor in supervisors:
            supervisor.begin_stop()
        for supervisor in supervisors:
            supervisor.stop()
