import os
import signal
import subprocess
import sys
import time
from contextlib import closing
from functools import partial
from multiprocessing import Pipe

import psutil
import pytest

from boltwatch.acquisition.children import (
    TERMINAL_SIGNALS,
    Child,
    ChildError,
    OverdueError,
    call_apart,
)
from boltwatch.acquisition.worker.messages import LinkError
from boltwatch.acquisition.worker.process import PipeLink
from tests.waiting import children_named, is_at_work, wait_for


def echo(secret, pipe):
    while True:
        pipe.send((secret, pipe.recv()))


def introduce(pipe):
    pipe.send((os.getpid(), sys.prefix))
    time.sleep(600)


def ask(child, question):
    with child.deadline(60):
        child.pipes[0].send(question)
        return child.pipes[0].recv()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals")
def test_a_child_shows_no_secret_ignores_the_terminal_and_is_killed_when_overdue():
    with closing(Child("echo", partial(echo, "s3cret"))) as child:
        assert ask(child, 1) == ("s3cret", 1)
        (process,) = children_named("echo")
        assert "s3cret" not in str((process.cmdline(), process.environ()))
        for number in TERMINAL_SIGNALS:
            process.send_signal(number)
        assert ask(child, 2) == ("s3cret", 2)

        process.send_signal(signal.SIGSTOP)
        with pytest.raises(OverdueError), child.deadline(0.05):
            child.pipes[0].send(bytes(2**23))
        assert not process.is_running()


def test_a_child_is_the_interpreter_itself_in_its_parents_environment():
    """On Windows a virtual environment's python.exe only launches the interpreter."""
    with closing(Child("introduce", introduce)) as child:
        with child.deadline(60):
            pid, prefix = child.pipes[0].recv()
        (process,) = children_named("introduce")
        assert (pid, prefix) == (process.pid, sys.prefix)
        with pytest.raises(OverdueError), child.deadline(0.05):
            child.pipes[0].recv()
        assert not process.is_running()


def test_nothing_is_imported_from_the_working_folder(tmp_path, monkeypatch):
    for name in ("models", "service", "boltwatch", "signal", "json"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit(7)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", ["", *sys.path])
    assert call_apart("json:dumps", 60, obj=[1]) == "[1]"


def test_a_failure_or_a_death_is_named_and_the_output_is_dropped(capfd):
    with pytest.raises(ChildError, match="ModuleNotFoundError: No module named 'absent'"):
        call_apart("absent:train", 60)
    with pytest.raises(ChildError, match="it ended with status 3"):
        call_apart("os:_exit", 60, status=3)
    call_apart("warnings:warn", 60, message="https://secret")
    assert capfd.readouterr() == ("", "")


def test_a_busy_child_dies_with_its_parent():
    script = "from boltwatch.acquisition.children import call_apart as c; c('timeit:timeit', 600"
    script += ", stmt='__import__(\"time\").sleep(600)')"
    with subprocess.Popen([sys.executable, "-c", script]) as parent:
        try:
            family = partial(psutil.Process(parent.pid).children, recursive=True)
            (child,) = wait_for(lambda: [p for p in family() if "timeit:timeit" in p.cmdline()])
            wait_for(lambda: child.num_threads() > 1)
        finally:
            parent.kill()
    wait_for(lambda: not is_at_work(child))


def test_a_worker_gives_up_on_an_answer_and_never_takes_it_for_the_next(monkeypatch):
    monkeypatch.setattr("boltwatch.acquisition.worker.process._ANSWER_S", 0)
    near, far = Pipe()
    with near, far:
        link = PipeLink(near, near, near)
        for _ in range(2):
            with pytest.raises(LinkError, match="has not answered"):
                link.check_in("first")
        assert far.recv() == ("check_in", ("first",))
        assert not far.poll()
        far.send("late")
        far.send("fresh")
        assert link.check_in("second") == "fresh"
