import platform
import subprocess
import sys

import pytest

COUNT_HEAPS = """
import ctypes, threading
from boltwatch.acquisition.heap import share_one_heap
{call}
thread = threading.Thread(target=bytearray, args=[10_000])
thread.start()
thread.join()
ctypes.CDLL(None).malloc_stats()
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc has these heaps")
@pytest.mark.parametrize(("call", "heaps"), [("", 2), ("share_one_heap()", 1)])
def test_a_thread_gets_no_heap_of_its_own(call, heaps):
    command = [sys.executable, "-c", COUNT_HEAPS.format(call=call)]
    assert subprocess.check_output(command, stderr=subprocess.STDOUT).count(b"Arena") == heaps
