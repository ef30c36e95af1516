"""A bench with a campaign, whose worker is played by the test."""

from itertools import count

import numpy as np

from boltwatch.acquisition.worker.on_demand import new_stream
from boltwatch.records.record import Record, Segment
from tests.service.bench import RIG
from tests.service.rigs.test_shaker import check_in

CAMPAIGNS = f"{RIG}/campaigns"
PLAN = """
assemblies = 2
torques_nm = [0.8, 0.3]
levels_rms = [4, 8]
repeats = 2
retries = 1
"""


class Lab:
    def __init__(self, bench, plan=PLAN):
        self.bench = bench
        self.path = None
        self._sequences = count()
        self._random = np.random.default_rng(0)
        if plan:
            self.begin(plan)

    def begin(self, plan):
        self.path = f"{CAMPAIGNS}/{self.bench.post(CAMPAIGNS, plan=plan, name='series')['id']}"

    @property
    def position(self):
        return self.bench.get(self.path)["position"]

    def report(self, phase, **report):
        """Returns the orders."""
        return check_in(self.bench, phase, **{"has_test": phase == "running"} | report)

    def prompt(self):
        self.report("stopped")
        return self.position["prompt"]

    def answer(self, prompt, action="go", **word):
        return self.bench.client.post(f"{self.path}/{action}", json={"prompt": prompt["id"]} | word)

    def go(self):
        self.answer(self.prompt()).raise_for_status()
        return self.report("running")

    def segment(self, orders, is_dead=False):
        """As a worker would take it under these orders."""
        level_rms = orders.test.excitation.levels_rms[0]
        samples = self._random.normal(0, level_rms, (2, 512)) * [[1], [not is_dead]]
        record = Record.from_array(samples, 25600, roles=["reference", "response"])
        self.bench.clock.advance(2.5)
        return Segment(new_stream(orders.test), next(self._sequences), self.bench.clock(), record)

    def submit(self, *segments):
        for segment in segments:
            self.bench.plant.post("bench").pipeline.submit(segment)

    def measure(self):
        """Do as the orders say, until they say to stop."""
        while (orders := self.report("running")).run:
            self.submit(self.segment(orders))
