"""CPU time of each feature through each way in, at the usual size and at larger ones.

Set SIZES to some of the columns' names, with commas between them, to time only those.
"""

import os
from collections import defaultdict

from benchmarks.speed.features import files, live, uploaded
from benchmarks.speed.features.specimen import SIZES, Specimen
from benchmarks.speed.features.stopwatch import Stopwatch


def run(folder):
    names = os.environ.get("SIZES", ",".join(SIZES)).split(",")
    table = defaultdict(dict)
    for name in names:
        specimen = Specimen(SIZES[name], folder / name)
        for ways in (files, uploaded, live):
            ways.time_all(specimen, watch := Stopwatch())
            for row, cpu_s in watch.times_s.items():
                table[row][name] = f"{1000 * cpu_s:,.0f}"
    for name in names:
        print(f"{name}: {SIZES[name]}")
    print("ms of CPU, over all processes".ljust(46), *(f"{name:>9}" for name in names))
    for (feature, way), cells in table.items():
        print(f"{feature:36} {way:9}", *(f"{cells.get(name, '-'):>9}" for name in names))
