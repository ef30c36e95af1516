"""HTTP to a running service: the token, TLS, and what each kind of failure means."""

import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, ValidationError

from boltwatch.records.errors import BadInputError
from boltwatch.rest.errors import ServiceRefusedError, ServiceUnavailableError
from boltwatch.rest.replies import Page

TOKEN_VARIABLE = "BOLTWATCH_TOKEN"
UPLOAD_TIMEOUT_S = 60.0
_PAGE_ITEMS = 1000
_NO_CHECK_TIME = 0x200000
"""OpenSSL's flag, which `ssl` does not name. A certificate's expiry must not hinder a stop."""
_NEVER_ACCEPTED = (400, 413, 415, 422)
"""Any other refusal, such as of the token or the rig's name, can be mended at the service."""

ReplyT = TypeVar("ReplyT", bound=BaseModel)


class Connection:
    """Safe to share between threads. `Client` describes the arguments and the errors."""

    def __init__(
        self, url: str, token: str | None, ca_file: str | os.PathLike[str] | None, is_local: bool
    ) -> None:
        token = (os.environ.get(TOKEN_VARIABLE, "") if token is None else token).strip()
        if not (token.isascii() and token.isprintable()):
            raise BadInputError("the token holds characters that no token of the service has")
        address = _checked(url)
        self.url = str(address.copy_with(userinfo=b""))
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {token}"} if token else {},
            verify=_tls_context(ca_file, is_local),
            # A proxy would read the token in plain text.
            trust_env=address.scheme == "https" and not is_local,
            limits=httpx.Limits(max_connections=None),
        )

    def close(self) -> None:
        self._http.close()

    def call(self, method: str, *path: str | int, **options: Any) -> Any:
        """The JSON, if any, that answers `/api/v1/` and the parts of `path`."""
        return self._json(self.send(method, *path, **options))

    def ask(self, reply: type[ReplyT], method: str, *path: str | int, **options: Any) -> ReplyT:
        return self.parsed(reply, self.call(method, *path, **options))

    def items(
        self, reply: type[ReplyT], *route: str, limit: int | None = None, **params: Any
    ) -> Iterator[ReplyT]:
        """Those of a list, through as many pages as it takes."""
        while True:
            params["limit"] = _PAGE_ITEMS if limit is None else min(limit, _PAGE_ITEMS)
            page = self.ask(Page, "GET", *route, params=params)
            yield from (self.parsed(reply, item) for item in page.items)
            limit = None if limit is None else limit - len(page.items)
            if page.next is None or limit == 0:
                return
            params["cursor"] = page.next

    def parsed(self, reply: type[ReplyT], body: Any) -> ReplyT:
        try:
            return reply.model_validate(body)
        except ValidationError as error:
            raise ServiceRefusedError(f"{self.url} does not answer as Boltwatch does") from error

    def send(
        self,
        method: str,
        *path: str | int,
        params: dict[str, Any] | None = None,
        timeout_s: float = 10.0,
        **options: Any,
    ) -> httpx.Response:
        given = {name: value for name, value in (params or {}).items() if value is not None}
        with self._reaching():
            response = self._http.request(
                method, _route(path), params=given, timeout=timeout_s, **options
            )
        if not response.is_success:
            self._refuse(response)
        return response

    def download(self, file: IO[bytes], *path: str | int) -> None:
        """For an answer that may not fit in memory."""
        request = self._http.stream("GET", _route(path), timeout=UPLOAD_TIMEOUT_S)
        with self._reaching(), request as response:
            if not response.is_success:
                response.read()
                self._refuse(response)
            file.writelines(response.iter_bytes())

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except httpx.HTTPError as error:
            message = f"the service at {self.url} cannot be reached: {error}"
            raise ServiceUnavailableError(message) from error

    def _refuse(self, response: httpx.Response) -> None:
        body = self._json(response)
        detail = body.get("detail") if isinstance(body, dict) else None
        message = f"the service answered {response.status_code}: {detail or response.reason_phrase}"
        # A refusal with no detail is some proxy's, and must not cost a segment.
        if detail is None or not response.is_client_error:
            raise ServiceUnavailableError(message)
        if response.status_code in _NEVER_ACCEPTED:
            raise BadInputError(message)
        if response.status_code == 401 and "Authorization" not in self._http.headers:
            message = f"the service needs a token: give token=, or set {TOKEN_VARIABLE}"
        may_pass = "Retry-After" in response.headers
        raise ServiceRefusedError(message, response.status_code, may_pass=may_pass)

    def _json(self, response: httpx.Response) -> Any:
        try:
            return response.json() if response.content else None
        except ValueError:
            raise ServiceUnavailableError(
                f"{self.url} answered {response.status_code}, and not as Boltwatch does"
            ) from None


def _route(path: tuple[str | int, ...]) -> str:
    return "/".join(["api/v1", *(quote(str(part), safe="") for part in path)])


def _checked(url: str) -> httpx.URL:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL as error:
        raise BadInputError(f"{url!r} is not an address: {error}") from error
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise BadInputError(f"{url!r} must begin with http:// or https://, and name a host")
    return parsed


def _tls_context(ca_file: str | os.PathLike[str] | None, is_local: bool) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise BadInputError(f"{ca_file} is not a certificate in PEM form: {error}") from error
    if is_local:
        context.check_hostname = False
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN | _NO_CHECK_TIME
    return context
