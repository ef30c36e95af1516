"""However they come, large records are held to one limit, and are analysed one at a time."""

import numpy as np
import pytest

from boltwatch.models.channels import arrange
from boltwatch.records.format import MEDIA_TYPE, encode_record
from boltwatch.records.record import Channel, FrequencyRecord, PointRecord, TimeRecord
from boltwatch.service.api import file_reader
from tests.service.bench import RIG

CHANNELS = (Channel("base"), Channel("tip"))


def noise(length):
    samples = np.random.default_rng(0).standard_normal((2, length), np.float32)
    return TimeRecord(CHANNELS, samples, 1000.0)


def test_a_large_record_takes_its_turn_with_files_and_a_larger_is_refused(make_bench, monkeypatch):
    bench, in_queue_of_files = make_bench(), []
    bench.post(f"{RIG}/baselines")
    pipeline, queue = bench.plant.post("bench").pipeline, bench.app.state.file_thread
    submit = pipeline.submit

    def note_queue(*arguments):
        in_queue_of_files.append(queue.borrowed_tokens == 1)
        return submit(*arguments)

    def upload(length):
        body, headers = encode_record(noise(length)), {"Content-Type": MEDIA_TYPE}
        return bench.client.post(f"{RIG}/segments", content=body, headers=headers)

    monkeypatch.setattr(pipeline, "submit", note_queue)
    monkeypatch.setattr("boltwatch.service.api.routes.segments._ORDINARY_VALUES", 2000)
    monkeypatch.setattr("boltwatch.service.api.routes.segments.MAX_VALUES", 4000)

    assert [upload(length).status_code for length in (1000, 1001, 2000)] == [202] * 3
    assert in_queue_of_files == [False, True, True]
    assert "4,002 values, and the limit is 4,000" in upload(2001).json()["detail"]


@pytest.mark.parametrize(
    "record",
    [
        noise(150),
        FrequencyRecord(CHANNELS, np.arange(1.0, 31), np.ones((2, 30), complex)),
        PointRecord(np.ones((15, 5, 2))),
    ],
)
def test_a_file_is_counted_as_a_record_is(record, tmp_path, monkeypatch):
    path = tmp_path / "record.npz"
    path.write_bytes(encode_record(record))
    monkeypatch.setattr("boltwatch.records.format.MAX_VALUES", 299)
    assert "300 values, and the limit is 299" in file_reader._read(path, file_reader.ReadOptions())


def test_only_a_long_record_is_cut_to_a_length_that_is_cheap_to_transform():
    primes = (2**20 - 3, 2**20 + 7)
    assert [arrange(noise(n)).samples.shape[1] for n in primes] == [2**20 - 3, 2**20]
