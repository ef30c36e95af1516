import numpy as np
import pytest

from boltwatch.acquisition.backends.replay.device import ReplayDevice, ReplaySettings
from boltwatch.acquisition.device import DeviceError, Recovery
from boltwatch.acquisition.files.writers.records import write_record
from boltwatch.records.record import Channel, TimeRecord

BASE, TIP = Channel("base", "m/s2"), Channel("tip", "m/s")


def save(path, value, channels=(BASE, TIP), length=250, rate_hz=100):
    rows = [np.full(length, value if each is BASE else -value, np.float32) for each in channels]
    write_record(TimeRecord(channels, np.array(rows), rate_hz), path)


def open_stream(path, waits=None, **settings):
    waits = [] if waits is None else waits
    device = ReplayDevice(
        ReplaySettings(path=path, **settings), 1.0, lambda: sum(waits), waits.append
    )
    stream = device.open_input(25600, buffer_s=1)
    stream.start()
    return stream


def play_out(stream):
    blocks = []
    with pytest.raises(DeviceError, match="all been played") as end:
        while True:
            blocks.append(stream.read(50))
    assert end.value.recovery is Recovery.FINISHED
    return np.hstack(blocks)


def test_a_folder_plays_whole_segments_in_order_and_passes_over_bad_files(tmp_path, caplog):
    save(tmp_path / "run2.tdms", 1)
    (tmp_path / "run3.wav").write_text("not a recording")
    save(tmp_path / "run4.tdms", 9, rate_hz=200)
    save(tmp_path / "run10.csv", 2, channels=(TIP, BASE))
    stream = open_stream(tmp_path)

    played = play_out(stream)

    assert (stream.sample_rate_hz, stream.channels) == (100, (BASE, TIP))
    assert played.tolist() == [[1] * 200 + [2] * 200, [-1] * 200 + [-2] * 200]
    assert "run3.wav" in caplog.text
    assert "run4.tdms: it was sampled at 200 Hz" in caplog.text


def test_a_manifest_sets_the_order(tmp_path):
    save(tmp_path / "a.npz", 1, length=100)
    save(tmp_path / "b.npz", 2, length=100)
    (tmp_path / "list.csv").write_text("file\nb.npz\na.npz\n")

    assert play_out(open_stream(tmp_path / "list.csv"))[0, ::100].tolist() == [2, 1]


def test_it_keeps_to_its_speed_and_can_loop(tmp_path):
    save(tmp_path / "run.tdms", 1)
    waits = []
    stream = open_stream(tmp_path / "run.tdms", waits, speed=20, loop=True)

    for _ in range(10):
        stream.read(100)
    stream.close()

    assert sum(waits) == pytest.approx(10 / 20)


def test_nothing_to_play_stops_with_the_reason(tmp_path):
    save(tmp_path / "run.tdms", 1, length=50)

    with pytest.raises(DeviceError, match=r"lasts 0\.5 s, less than segment_s = 1") as refusal:
        open_stream(tmp_path, loop=True)

    assert refusal.value.recovery is Recovery.STOP
