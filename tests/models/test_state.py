"""A small model file cannot unpack to more than the limits allow."""

import io
import json
import zipfile

import numpy as np
import pytest

from boltwatch.models.errors import UnreadableBaselineError
from boltwatch.models.state import unpack_state

WITH_ARRAY = '{"one": {"$array": "a"}}'


def packed(document, compression=zipfile.ZIP_DEFLATED, **entries):
    body = io.BytesIO()
    with zipfile.ZipFile(body, "w", compression) as archive:
        for name, content in ({"document": saved(np.bytes_(document))} | entries).items():
            archive.writestr(f"{name}.npy", content)
    return body.getvalue()


def saved(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def preamble(descr, shape):
    stream = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        stream, {"descr": descr, "fortran_order": False, "shape": shape}
    )
    return stream.getvalue()


def test_an_array_that_is_named_many_times_is_unpacked_once():
    document = json.dumps({"many": [{"$array": "a"}] * 1000})
    many = unpack_state(packed(document, a=saved(np.arange(3))))["many"]
    assert many[0].tolist() == [0, 1, 2]
    assert len({id(each) for each in many}) == 1


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: packed("{}" + " " * 2**25), "document is over 32 MiB"),
        (lambda: packed("[" * 10**5), "recursion|overflow"),
        (lambda: packed(WITH_ARRAY, a=preamble("<f8", (2**50,))), "a is cut short"),
        (lambda: packed(WITH_ARRAY, a=b"no array at all"), "magic string"),
        (lambda: packed("{}", zipfile.ZIP_BZIP2), "not packed as NumPy packs"),
        (lambda: packed("{}", 0, **dict.fromkeys(map(str, range(10**4)), b"")), "10,000 arrays"),
    ],
)
def test_what_could_fill_the_memory_is_refused(make, cause):
    with pytest.raises(UnreadableBaselineError, match=cause):
        unpack_state(make(), is_upload=True)


def test_what_was_stored_is_not_held_to_the_limits_of_an_upload():
    arrays = dict.fromkeys(map(str, range(10**4)), b"")
    assert unpack_state(packed('{"a": 1}' + " " * 2**25, 0, **arrays)) == {"a": 1}
