"""The memory of one rig on the emulated cDAQ: the soak, without its long wait.

It commissions, monitors briefly, and then trains again beside the active baseline.
"""

import time

import psutil

from benchmarks import soak

MONITORING_S = 20


def run(folder):
    with soak.live_rig(folder) as (service, _):
        meter = soak.Meter(psutil.Process(service.process.pid))
        soak.commission(service, meter)
        soak.monitor_until(time.monotonic() + MONITORING_S, meter)
        service.send("POST", f"{soak.RIG}/baselines/retrain")
        soak.finish_training(service, meter)
    print("One live rig through the NI backend, emulator excluded:")
    soak.print_usage(meter)
