"""Signed POSTs, as the Standard Webhooks specification describes them."""

import base64
import socket
import ssl
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from typing import Any

import httpx
from standardwebhooks import Webhook

from boltwatch.service.clock import utc_now
from boltwatch.service.delivery.transport import EXCERPT_BYTES, Answer, Redactor
from boltwatch.service.errors import RefusalError

_PREFIX = "whsec_"
_LEAST_KEY_BYTES = 16


class WebhookTransport:
    kind = "Webhook"
    recipients: tuple[str, ...] = ()

    def __init__(self, url: str, secrets: Sequence[str], timeout_s: float) -> None:
        self._url = _checked_url(url)
        self._signers = [Webhook(_key(secret)) for secret in secrets]
        self._timeout_s = timeout_s
        self._tls: ssl.SSLContext | None = None
        """Kept, since loading the authorities takes longer than a post."""
        self._redact = Redactor(url, *(secret.removeprefix(_PREFIX) for secret in secrets))

    def send(self, message_id: str, body: str, recipient: str | None = None) -> Answer:
        """Posts from another thread: httpx limits each read, but not their sum or the DNS."""
        line = _Line()
        answer: Future[Answer] = Future()

        def post() -> None:
            try:
                with line:
                    answer.set_result(self._post(message_id, body, line))
            except Exception as error:
                answer.set_exception(error)

        threading.Thread(target=post, name="webhook", daemon=True).start()
        try:
            return answer.result(self._timeout_s)
        except (TimeoutError, httpx.TimeoutException):
            line.cut()
            return Answer.timeout(self._timeout_s)
        except (httpx.RemoteProtocolError, httpx.ReadError):
            return Answer.hang_up()
        except httpx.HTTPError as error:
            self._tls = None  # The authorities may be renewed before the next attempt.
            return Answer("unavailable", self._redact(f"{type(error).__name__}: {error}"))

    def _post(self, message_id: str, body: str, line: "_Line") -> Answer:
        now = utc_now()
        signatures = (signer.sign(message_id, now, body) for signer in self._signers)
        headers = {
            "content-type": "application/json",
            "accept-encoding": "identity",
            "user-agent": "Boltwatch",
            "webhook-id": message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": " ".join(signatures),
        }
        self._tls = tls = self._tls or httpx.create_ssl_context()
        with (
            httpx.Client(timeout=self._timeout_s, verify=tls) as client,
            client.stream(
                "POST", self._url, content=body, headers=headers, extensions={"trace": line.trace}
            ) as reply,
        ):
            return self._judge(reply)

    def _judge(self, reply: httpx.Response) -> Answer:
        status = reply.status_code
        if reply.is_success:
            reason = f"{status} {httpx.codes.get_reason_phrase(status)}".strip()
            return Answer("accepted" if status == 202 else "delivered", reason)
        excerpt = ""
        with suppress(httpx.HTTPError):
            excerpt = next(reply.iter_raw(EXCERPT_BYTES), b"").decode(errors="replace")
        return Answer.http_failure(status, self._redact(excerpt), reply.headers.get("retry-after"))


class _Line(ExitStack):
    """A request's connection, which another thread can cut even before it is made."""

    def __init__(self) -> None:
        super().__init__()
        self._is_cut = False
        self._sockets: list[socket.socket] = []

    def cut(self) -> None:
        self._is_cut = True
        for connected in self._sockets:
            with suppress(OSError):
                connected.shutdown(socket.SHUT_RDWR)

    def trace(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith(".connect_tcp.complete"):
            # A copy, because TLS takes the original over.
            connected = details["return_value"].get_extra_info("socket").dup()
            self._sockets.append(self.enter_context(connected))
            if self._is_cut:
                self.cut()


def _checked_url(text: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, UnicodeError):
        url = httpx.URL(text)
        if url.scheme in ("http", "https") and url.host and (url.port or 0) < 2**16:
            return url
    raise RefusalError("a webhook's url must be http://HOST/... or https://HOST/...")


def _key(secret: str) -> bytes:
    with suppress(ValueError):
        digits = secret.removeprefix(_PREFIX).rstrip("=")
        key = base64.b64decode(digits + "=" * (-len(digits) % 4), validate=True)
        if len(key) >= _LEAST_KEY_BYTES:
            return key
    raise RefusalError(
        f"a secret must be {_PREFIX} and at least {_LEAST_KEY_BYTES} random bytes in base64, "
        "such as `openssl rand -base64 32` prints"
    )
