"""Times the CPU that this process, its commands and a service spend on a piece of work."""

import os
import subprocess
import time
from contextlib import suppress

import psutil

from benchmarks.speed.commands import BOLTWATCH
from tests.service.bench import TOKEN

LEAST_S = 0.1
"""Other processes' times come in steps of 10 ms, so quick work is repeated for this long."""


class Stopwatch:
    def __init__(self):
        self.times_s = {}
        self.service = None

    def once(self, feature, way, work, count=1):
        """Notes the time for one of the `count` things that `work` does, and returns its answer."""
        began_s, answer = self._cpu_s(), work()
        self.times_s[feature, way] = (self._cpu_s() - began_s) / count
        return answer

    def repeated(self, feature, way, work):
        runs, began_s = 0, self._cpu_s()
        while (used_s := self._cpu_s() - began_s) < LEAST_S or not runs:
            answer, runs = work(), runs + 1
        self.times_s[feature, way] = used_s / runs
        return answer

    def command(self, feature, *arguments):
        def call():
            environment = os.environ | {"BOLTWATCH_TOKEN": TOKEN}
            command = [BOLTWATCH, *map(str, arguments)]
            done = subprocess.run(command, capture_output=True, text=True, env=environment)
            assert done.returncode == 0, done.stdout + done.stderr

        self.once(feature, "command", call)

    def requests(self, feature, way, *paths):
        def ask():
            for path in paths:
                self.service.client.get(f"/api/v1{path}").raise_for_status()

        self.repeated(feature, way, ask)

    def _cpu_s(self):
        """Children that have ended are in their parent's times."""
        total_s = time.process_time() + os.times().children_user + os.times().children_system
        for process in self.service.family() if self.service else ():
            with suppress(psutil.NoSuchProcess):
                total_s += sum(process.cpu_times()[:4])
        return total_s
