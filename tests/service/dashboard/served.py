"""A service in this process on a real port, whose answers a test can hold back or refuse."""

import re
import threading

import anyio
import uvicorn

from boltwatch.service.api.problems import problem
from boltwatch.service.api.server import listen
from tests.service.bench import TOKEN, Bench

SIGNED_IN = f"/#token={TOKEN}"


class ServedBench(Bench):
    """`holding` and `refusing` are patterns of the paths that now hang, or get 503."""

    def __init__(self, data_dir, rigs, database_url=None):
        super().__init__(data_dir, database_url, rigs=rigs)
        self.holding = self.refusing = None
        self.held = 0
        self.port = 0
        self.serve()
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.shut_down()

    async def _answer(self, scope, receive, send):
        def matches(pattern):
            return pattern and re.search(pattern, scope["path"])

        if matches(self.holding):
            self.held += 1
            while matches(self.holding):
                await anyio.sleep(0.02)
            self.held -= 1
        answer = problem(503, "the database is down") if matches(self.refusing) else self.app
        await answer(scope, receive, send)

    def serve(self):
        listener = listen("127.0.0.1", self.port)
        self.port = listener.getsockname()[1]
        self.plant.stopping.clear()
        config = uvicorn.Config(
            self._answer, interface="asgi3", log_config=None, lifespan="off", ws="none"
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def go_away(self):
        self.holding = None
        self.plant.stopping.set()
        self._server.should_exit = True
        self._thread.join()

    def reconfigure(self, rigs):
        self.go_away()
        self.config = type(self.config).model_validate(
            {"data_dir": self.config.data_dir, "rigs": rigs}
        )
        self.restart()
        self.serve()

    def shut_down(self):
        self.go_away()
        self.close()
