import errno
import os
import stat
import sys

import pytest

from boltwatch.acquisition.worker.memory import Latch

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows opens no folder")


@pytest.fixture
def synced_folders(monkeypatch):
    """The names in each folder, at each time that one was synced."""
    listings, fsync = [], os.fsync

    def recording(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            listings.append(os.listdir(descriptor))  # noqa: PTH208
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", recording)
    return listings


@posix_only
def test_an_abort_its_new_folder_and_its_reset_each_reach_the_disk(tmp_path, synced_folders):
    latch = Latch(tmp_path / "rig" / "abort.json")
    latch.trip("over-level")
    assert synced_folders == [["rig"], ["abort.json"]]
    latch.reset(latch.abort.id)
    assert synced_folders[2:] == [[]]


def test_on_windows_the_file_is_synced_under_its_new_name(tmp_path, monkeypatch):
    path, was_in_place = tmp_path / "abort.json", []
    latch = Latch(path)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.setattr(os, "fsync", lambda _: was_in_place.append(path.exists()))
        latch.trip("over-level")
        latch.reset(latch.abort.id)
    assert (was_in_place, path.exists()) == ([False, True], False)


@posix_only
@pytest.mark.parametrize(("code", "is_reported"), [(errno.EINVAL, False), (errno.EIO, True)])
def test_a_failing_disk_is_told_from_one_that_syncs_no_folder(
    tmp_path, monkeypatch, caplog, code, is_reported
):
    def fsync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, "fsync", fsync)
    Latch(tmp_path / "abort.json").trip("over-level")
    assert Latch(tmp_path / "abort.json").abort.reason == "over-level"
    assert ("will not outlast" in caplog.text) == is_reported
