"""Logs go to standard error: text at a terminal, and otherwise one JSON object a line."""

import json
import logging
import os
import sys
import threading
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any

from boltwatch.service.errors import RefusalError

FORMAT_VARIABLE = "BOLTWATCH_LOG_FORMAT"
"""In the environment rather than the configuration file, so that child processes follow it."""
_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}
_CHATTY = ("alembic", "uvicorn", "httpx", "httpcore")
"""Below WARNING, httpx logs every URL, and a target's URL is a secret."""

log = logging.getLogger(__name__)


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool, context: Mapping[str, str]) -> None:
        super().__init__()
        self._as_json = as_json
        self._context = context

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        trace = self.formatException(record.exc_info) if record.exc_info else None
        if not self._as_json:
            line = ": ".join([*self._context.values(), record.getMessage()])
            # Users' text can neither start a line of its own nor steer the terminal.
            line = "".join(character if character.isprintable() else " " for character in line)
            return "\n".join(filter(None, [f"{time} {record.levelname} {line}", trace]))
        fields = {
            "time": time,
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            "pid": record.process,
            **self._context,
            **{name: value for name, value in vars(record).items() if name not in _STANDARD_FIELDS},
            "exception": trace,
        }
        return json.dumps({k: v for k, v in fields.items() if v is not None}, default=str)


def configure_logs(level: int = logging.INFO, **context: str) -> None:
    """`context` goes into every line of this process."""
    style = os.environ.get(FORMAT_VARIABLE, "").strip().lower()
    if style not in ("", "json", "text"):
        raise RefusalError(f"{FORMAT_VARIABLE} must be json or text, not {style!r}")
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(style == "json" if style else not sys.stderr.isatty(), context))
    logging.basicConfig(level=level, handlers=[handler])
    logging.captureWarnings(True)
    threading.excepthook = _log_crash
    for name in _CHATTY:
        logging.getLogger(name).setLevel(logging.WARNING)


def run_logged(context: Mapping[str, str], function: Callable[..., None], *arguments: Any) -> None:
    """The target for a child process whose own code knows nothing of the service."""
    configure_logs(logging.WARNING, **context)
    try:
        function(*arguments)
    except Exception:
        log.critical("the process crashed", exc_info=True)
        sys.exit(1)


def _log_crash(crash: threading.ExceptHookArgs) -> None:
    name = crash.thread.name if crash.thread else "a thread"
    log.critical("%s crashed", name, exc_info=crash.exc_value)
