"""Time scoring of short and very long files. Run ``python -m benchmarks.long_recordings``.

Linux only. It needs 2.2 GB in the temporary folder, and deletes what it wrote. Times are CPU
seconds of the whole command, and memory is its peak resident size.
"""

import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

SEGMENTS_IN_2_GB = 4200
SEGMENTS_IN_CSV = 100
SHORT_FILES = 500


def boltwatch(*arguments: object) -> tuple[int, float, float]:
    """Return the healthy results, the CPU seconds and the peak megabytes."""
    command = [sys.executable, "-m", "boltwatch.service", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    assert process.stdout is not None
    with process.stdout:
        healthy = sum(b'"verdict": "healthy"' in line for line in process.stdout)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"failed: {' '.join(command)}")
    return healthy, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def write_recording(source: Path, path: Path, segments: int, in_one_piece: bool) -> None:
    import numpy as np
    from nptdms import ChannelObject, TdmsWriter

    from boltwatch.acquisition.files.dispatch import read_record
    from boltwatch.acquisition.files.writers.records import write_record
    from boltwatch.records.record import TimeRecord

    record = read_record(source)
    assert isinstance(record, TimeRecord)
    if in_one_piece:
        samples = np.tile(record.samples, segments)
        write_record(TimeRecord(record.channels, samples, record.sample_rate_hz), path)
        return
    timing = {"wf_increment": 1 / record.sample_rate_hz}
    with TdmsWriter(path) as writer:
        for _ in range(segments):
            for block in np.split(record.samples, 25, axis=1):
                writer.write_segment(
                    [
                        ChannelObject("rig", channel.name, row, timing)
                        for channel, row in zip(record.channels, block, strict=True)
                    ]
                )


def main(folder: Path) -> None:
    def write(name: str, segments: int, in_one_piece: bool = True) -> Path:
        # In another process: a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            source = folder / "trial/records/00001.tdms"
            pool.submit(write_recording, source, folder / name, segments, in_one_piece).result()
        return folder / name

    def score(title: str, *paths: Path) -> float:
        healthy, cpu_s, peak_mb = boltwatch("score", folder / "model", *paths, "--json")
        size_mb = sum(path.stat().st_size for path in paths) / 1e6
        print(f"{title:28} {size_mb:7.1f} MB {healthy:5} healthy {cpu_s:6.2f} s {peak_mb:5.0f} MB")
        return cpu_s

    boltwatch("simulate", folder / "trial", "--assemblies", 1)
    boltwatch("train", folder / "trial/manifest.csv", "--out", folder / "model")
    one_s = score("One WAV file", short := write("short.wav", 1))
    many_s = score(f"{SHORT_FILES} WAV files", *[short] * SHORT_FILES)
    print(f"Each further WAV file: {1e3 * (many_s - one_s) / (SHORT_FILES - 1):.2f} ms")
    for title, name, segments, in_one_piece in (
        ("TDMS logged every 0.1 s", "long.tdms", SEGMENTS_IN_2_GB, False),
        ("TDMS saved in one piece", "long.tdms", SEGMENTS_IN_2_GB, True),
        ("CSV", "long.csv", SEGMENTS_IN_CSV, True),
    ):
        for count in (segments // 10, segments):
            score(title, path := write(name, count, in_one_piece))
            path.unlink()


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
