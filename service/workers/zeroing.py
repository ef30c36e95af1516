"""A killed worker leaves its output at a voltage, which a service that cannot start must undo."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from boltwatch.acquisition.device import DeviceError
from boltwatch.acquisition.worker.station import build_station
from boltwatch.service.config.schema import Config
from boltwatch.service.workers.folders import assign_folders

_log = logging.getLogger(__name__)


def zero_local_outputs(config: Config) -> None:
    """Write 0 V to each real shaker of this machine that no worker is looking after."""
    folders = assign_folders(config.data_dir, config.rigs, keep=False)
    for rig in (rig for rig in config.rigs if rig.has_local_worker):
        acquisition, folder = rig.acquisition, folders[rig.name]
        is_ours = folder.is_dir()
        if not (is_ours and acquisition and acquisition.is_hardware and acquisition.shakes):
            continue
        no_worker = FileLock(folder / "worker.lock", timeout=0)
        try:
            with no_worker, build_station(acquisition).connected():
                _log.info("the output of %s is at 0 V", rig.name)
        except Timeout:
            pass
        except (DeviceError, OSError) as error:
            _log.error("the output of %s may not be at 0 V: %s", rig.name, error)


@contextmanager
def zeroing_on_failure(config: Config) -> Iterator[None]:
    try:
        yield
    except Exception:
        zero_local_outputs(config)
        raise
