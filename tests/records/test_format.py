import io
import json
import tracemalloc
import zipfile

import numpy as np
import pytest

from boltwatch.records.errors import BadInputError
from boltwatch.records.format import decode_record, decode_upload, encode_record
from boltwatch.records.record import Channel, TimeRecord

RECORD = TimeRecord((Channel("base", "m/s2", 490.0),), np.float32([np.arange(50)]), 25600.0)


def repacked(**changes):
    archive = io.BytesIO()
    with np.load(io.BytesIO(encode_record(RECORD))) as arrays:
        np.savez_compressed(archive, **dict(arrays) | changes)
    return archive.getvalue()


def test_damage_to_any_byte_is_refused_or_changes_nothing():
    body = repacked()
    for position in range(len(body)):
        damaged = body[:position] + bytes([body[position] ^ 0xFF]) + body[position + 1 :]
        try:
            record = decode_record(damaged)
        except BadInputError:
            continue
        assert (record.channels, record.sample_rate_hz) == (RECORD.channels, 25600)
        np.testing.assert_array_equal(record.samples, RECORD.samples)


def test_a_newer_format_is_refused():
    with pytest.raises(BadInputError, match="upgrade Boltwatch"):
        decode_record(repacked(header=np.bytes_(b'{"boltwatch_record": 3}')))


def declared(kind, **arrays):
    """A record whose arrays are preambles alone, so that unpacking any would fail."""
    header = {"kind": kind, "channels": [{"name": "a"}, {"name": "b"}], "sample_rate_hz": 100}
    body = io.BytesIO()
    np.savez(body, header=np.bytes_(json.dumps(header)))
    with zipfile.ZipFile(body, "a") as archive:
        for name, (descr, shape) in arrays.items():
            with archive.open(f"{name}.npy", "w") as entry:
                preamble = {"descr": descr, "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(entry, preamble)
    return body.getvalue()


@pytest.mark.parametrize("decode", [decode_record, decode_upload])
@pytest.mark.parametrize(
    ("kind", "arrays", "values"),
    [
        ("time", {"samples": ("<f4", (2, 2**25))}, 2**26),
        ("time", {"samples": ("|i1", (2, 2**24 + 1))}, 2**25 + 2),
        (
            "frequency",
            {"frequencies_hz": ("<f4", (2**23,)), "values": ("|b1", (2, 2**23))},
            6 << 23,
        ),
        (
            "frequency",
            {"frequencies_hz": ("<f4", (2**22,)), "values": ("<c8", (2, 2**22))},
            10 << 22,
        ),
        ("points", {"positions_m": ("<f2", (2**23 + 1, 1, 2))}, 2**25 + 4),
    ],
)
def test_too_many_values_are_refused_before_any_is_unpacked(decode, kind, arrays, values):
    with pytest.raises(BadInputError, match=f"{values:,} values, and the limit is 33,554,432"):
        decode(declared(kind, **arrays))


@pytest.mark.parametrize(
    ("descr", "shape", "cause"),
    [
        ("|S1000000000", (2, 1), "no float32"),
        ("|O", (2, 1), "no float32"),
        ("<f4", (2, -(2**40)), "empty"),
        ("<f4", (3, 50), "contradicts the header"),
    ],
)
def test_samples_of_a_wrong_form_are_refused_by_their_preamble(descr, shape, cause):
    with pytest.raises(BadInputError, match=cause):
        decode_record(declared("time", samples=(descr, shape)))


def repacked_with(compression, extra_entries=0):
    body = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(repacked())) as old, zipfile.ZipFile(body, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name), compression)
        for number in range(extra_entries):
            new.writestr(str(number), bytes(1100))
    return body.getvalue()


def test_other_ways_to_fill_the_memory_are_refused_without_doing_so():
    bodies = {
        "header is not text of up to 1 MiB": repacked(header=np.bytes_(b" " * 2**23)),
        "not packed as NumPy packs": repacked_with(zipfile.ZIP_BZIP2),
        "over 1,000 entries": repacked_with(zipfile.ZIP_STORED, extra_entries=1000),
    }
    tracemalloc.start()
    try:
        for cause, body in bodies.items():
            with pytest.raises(BadInputError, match=cause):
                decode_upload(body)
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


def test_an_upload_at_the_limit_is_taken_and_whatever_was_stored_opens(monkeypatch):
    assert decode_upload(encode_record(RECORD), max_values=50).samples.shape == (1, 50)
    with pytest.raises(BadInputError, match="50 values, and the limit is 49"):
        decode_upload(encode_record(RECORD), max_values=49)

    monkeypatch.setattr("boltwatch.records.format.MAX_VALUES", 1)
    monkeypatch.setattr("boltwatch.records.format.MAX_HEADER_BYTES", 1)
    np.testing.assert_array_equal(decode_record(encode_record(RECORD)).samples, RECORD.samples)


@pytest.mark.parametrize("dtype", ["i1", ">i4", "f2", "f8"])
def test_samples_of_another_type_become_float32(dtype):
    samples = decode_upload(repacked(samples=RECORD.samples.astype(dtype))).samples
    np.testing.assert_array_equal(samples, RECORD.samples, strict=True)
