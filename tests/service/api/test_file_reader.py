import io
import sys
import threading
import zipfile

import numpy as np
import pytest

from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.records.errors import BadInputError
from boltwatch.service.api import file_reader
from boltwatch.service.api.file_reader import FileReader
from tests.waiting import children_named, wait_for

TABLE = b"time [s],tip [m/s]\n0,1\n0.5,2\n1,3\n"


@pytest.fixture
def reader():
    return FileReader()


def assert_still_reads(reader):
    assert reader.read(TABLE, "").samples.tolist() == [[1, 2, 3]]


@pytest.mark.skipif(sys.platform != "linux", reason="the memory limit needs Linux")
def test_a_file_that_wants_too_much_memory_is_refused_by_its_name(reader):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive, archive.open("tip.npy", "w") as entry:
        header = {"descr": "<f8", "fortran_order": False, "shape": (2**27,)}
        np.lib.format.write_array_header_1_0(entry, header)

    with pytest.raises(BadInputError, match=r"^run\.npz: there is not enough memory"):
        reader.read(content.getvalue(), "run.npz")
    assert_still_reads(reader)


def test_a_rate_can_be_given_and_a_long_recording_is_refused(reader):
    unitless, long = TABLE.replace(b" [s]", b""), io.BytesIO()
    np.savez_compressed(long, fs=100, tip=np.zeros(2**25 + 1, np.int8))

    assert reader.read(unitless, "", ReadOptions(sample_rate_hz=2)).sample_rate_hz == 2
    with pytest.raises(BadInputError, match="give it with sample_rate_hz"):
        reader.read(unitless, "")
    with pytest.raises(BadInputError, match=r"33,554,433 .* the limit is 33,554,432"):
        reader.read(long.getvalue(), "")


def test_a_crash_costs_only_the_file_that_was_being_read(reader):
    others = children_named("file reader")
    killer = threading.Thread(
        target=lambda: wait_for(lambda: children_named("file reader") - others).pop().kill()
    )
    killer.start()
    with pytest.raises(BadInputError, match=r"^the body: .* crashed the reader"):
        reader.read(TABLE + b"\n" * 10**7, "")
    killer.join()
    assert_still_reads(reader)


def test_reading_is_given_up_in_time(reader, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(file_reader, "MAX_READING_S", 0)
        with pytest.raises(BadInputError, match="not read within 0 s"):
            reader.read(TABLE + b"\n" * 10**7, "")
    assert_still_reads(reader)
