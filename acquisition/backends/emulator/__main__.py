"""The child of an `EmulatorProcess`. People start an emulator with `boltwatch emulate`."""

import signal
import sys

from boltwatch.acquisition.backends.emulator.process import Launch
from boltwatch.acquisition.backends.emulator.server import Emulator

_RAMP_DOWN_GRACE_S = 10.0

signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows sends Ctrl-C to the whole console.
with Emulator(**dict(Launch.model_validate_json(sys.stdin.readline()))) as emulator:
    print(emulator.address, flush=True)
    is_orphaned = not sys.stdin.readline()
    if is_orphaned:
        emulator.wait_until_at_rest(_RAMP_DOWN_GRACE_S)
