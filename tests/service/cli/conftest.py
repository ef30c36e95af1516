from types import SimpleNamespace

import httpx
import pytest
from click.testing import CliRunner

from boltwatch.service.cli import following
from boltwatch.service.cli.main import main
from tests.service.bench import TOKEN


class Terminal:
    """While a command waits, the rig measures a joint of this `looseness`, and trains."""

    def __init__(self, bench):
        self.bench, self.looseness, self.is_down = bench, 0.0, False

    def forward(self, request):
        if self.is_down:
            raise httpx.ConnectError("refused")
        path, headers = request.url.raw_path.decode(), dict(request.headers)
        reply = self.bench.client.request(
            request.method, path, content=request.read(), headers=headers
        )
        retry = {name: value for name, value in reply.headers.items() if name == "retry-after"}
        return httpx.Response(reply.status_code, content=reply.content, headers=retry)

    def pass_time(self, _seconds):
        if take := self.bench.health()["take"]:
            self.bench.upload(take["wanted"], self.looseness)
        else:
            self.bench.run_jobs()

    def __call__(self, *arguments, status=0):
        arguments = [*map(str, arguments), "--url", "http://127.0.0.1:1"]
        done = CliRunner().invoke(main, arguments, env={"BOLTWATCH_TOKEN": TOKEN})
        assert done.exit_code == status, (done.output, done.exception)
        return done.output


@pytest.fixture
def make_terminal(make_bench, monkeypatch):
    def make(**config):
        run = Terminal(make_bench(**config))
        monkeypatch.setattr(httpx.HTTPTransport, "handle_request", staticmethod(run.forward))
        clock = SimpleNamespace(sleep=run.pass_time, monotonic=lambda: 0.0)
        monkeypatch.setattr(following, "time", clock)
        return run

    return make
