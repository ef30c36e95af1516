import argparse
import os
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

PARTS = (
    "peers",
    "output_only",
    "commands",
    "uploads",
    "history",
    "size",
    "features",
    "live_rig",
    "growth",
)

# One thread each, for us and for the peers. This must precede NumPy's import.
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
# The peers would draw progress bars, and be timed for it.
os.environ["TQDM_DISABLE"] = "1"

parser = argparse.ArgumentParser(description="Times Boltwatch on simulated records.")
parser.add_argument("parts", nargs="*", default=PARTS, metavar="|".join(PARTS))
for part in parser.parse_args().parts:
    with TemporaryDirectory() as folder:
        import_module(f"benchmarks.speed.{part}").run(Path(folder))
