"""WAV files. Integer samples are scaled to a full scale of 1; float samples have none."""

import re
from contextlib import ExitStack
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import soundfile
from numpy.typing import NDArray

from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.acquisition.files.recognition import parsing
from boltwatch.acquisition.files.signals.traces import Axis, Trace
from boltwatch.records.errors import BadInputError

_BITS = {"PCM_U8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 32}
# libsndfile reads what there is of a short file, and says so only in its log.
_SHORT_DATA = re.compile(r"^data : (\d+) \(should be (\d+)\)", re.MULTILINE)
_SHORT_RF64 = re.compile(r"frame count (\d+) does not match value from 'ds64' chunk of (\d+)")
_LENGTH_LEFT_OPEN = (0x7FFFFFFF, 0xFFFFFFFF)


def read_traces(path: Path, options: ReadOptions, resources: ExitStack) -> list[Trace]:
    with parsing("WAV"):
        sound = resources.enter_context(soundfile.SoundFile(path))
    _check_whole(sound.extra_info)

    @lru_cache(maxsize=1)  # The channels share each block.
    def read_rows(start: int, stop: int) -> NDArray[Any]:
        with parsing("WAV"):
            sound.seek(start)
            rows: NDArray[Any] = sound.read(stop - start, "float32", always_2d=True)
        if len(rows) < stop - start:
            raise BadInputError("it is cut off (truncated): it ends before its last sample")
        return rows

    def read(channel: int, start: int, stop: int) -> NDArray[Any]:
        return read_rows(start, stop)[:, channel]

    bits = _BITS.get(sound.subtype)
    full_scale = None if bits is None else 1 - 2.0 ** (1 - min(bits, 24))
    axis = Axis(sample_rate_hz=float(sound.samplerate))
    trace = partial(Trace, axis=axis, full_scale=full_scale, is_real=True)
    return [
        trace(f"channel {n}", None, sound.frames, partial(read, n)) for n in range(sound.channels)
    ]


def _check_whole(log: str) -> None:
    short = _SHORT_DATA.search(log)
    if short and int(short[1]) > int(short[2]) and int(short[1]) not in _LENGTH_LEFT_OPEN:
        raise BadInputError(
            f"it is cut off (truncated): its header announces {int(short[1]):,} bytes of "
            f"samples, and {int(short[2]):,} follow"
        )
    if short := _SHORT_RF64.search(log):
        raise BadInputError(
            f"it is cut off (truncated): its header announces {int(short[2]):,} samples, "
            f"and {int(short[1]):,} follow"
        )
