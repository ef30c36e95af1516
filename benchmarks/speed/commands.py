"""Whole commands, from start to exit."""

import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.speed.rig import calibrated_baseline, records
from boltwatch.acquisition.files.writers.records import write_record

BOLTWATCH = shutil.which("boltwatch", path=Path(sys.executable).parent)


def report(name, *arguments, runs=7):
    times_s = []
    for _ in range(runs):
        began_s = time.perf_counter()
        subprocess.run([BOLTWATCH, *arguments], check=True, capture_output=True)
        times_s.append(time.perf_counter() - began_s)
    print(f"{name}: {statistics.median(times_s):.2f} s")


def run(folder):
    report("--help", "--help")
    model = folder / "model"
    model.write_bytes(calibrated_baseline().to_bytes())
    (record,) = records(1, seed=100)
    for extension in ("wav", "tdms", "csv", "uff"):
        write_record(record, path := folder / f"record.{extension}")
        report(f"score, one {extension} file", "score", model, path)
    report("score, 1,000 wav files", "score", model, *[folder / "record.wav"] * 1000, runs=1)
    report("simulate, 128 records", "simulate", folder / "study", runs=1)
    report("train on them", "train", folder / "study/manifest.csv", "--out", model, runs=1)
