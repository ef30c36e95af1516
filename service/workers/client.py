"""Calls to a running service, from a remote worker or from the command line."""

import os
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx

from boltwatch.acquisition.worker.messages import LinkError
from boltwatch.records.errors import BadInputError
from boltwatch.service.errors import RefusalError

_TOKEN_VARIABLE = "BOLTWATCH_TOKEN"
_NEVER_ACCEPTED = (400, 413, 415, 422)
"""Any other refusal, such as of the token or the rig's name, can be mended at the service."""


class RefusedError(LinkError):
    """The service is there, and will refuse this until someone mends the token or the name."""


class ServiceClient:
    """Safe to share between threads. Its token comes from `BOLTWATCH_TOKEN`."""

    def __init__(self, url: str, ca_file: Path | None = None, *, is_local: bool = False) -> None:
        """A service that `is_local` is known by its certificate, whatever name that carries."""
        token = os.environ.get(_TOKEN_VARIABLE, "").strip()
        if not (token and token.isascii() and token.isprintable()):
            raise RefusalError(f"set {_TOKEN_VARIABLE} to a token of the service")
        self.url = _checked(url)
        self._http = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {token}"},
            verify=_tls_context(ca_file, is_local),
            # A proxy would read the token in plain text.
            trust_env=self.url.scheme == "https" and not is_local,
            limits=httpx.Limits(max_connections=None),
        )

    def call(self, method: str, *path: str, timeout_s: float = 10.0, **options: Any) -> Any:
        """Return the JSON that answers `/api/v1/` and the parts of `path`, if there is any.

        Raises `BadInputError` for a request that can never succeed, and otherwise `LinkError`.
        """
        route = "/".join(["api/v1", *(quote(part, safe="") for part in path)])
        try:
            response = self._http.request(method, route, timeout=timeout_s, **options)
        except httpx.HTTPError as error:
            raise LinkError(f"the service at {self.url} cannot be reached: {error}") from error
        try:
            body = response.json() if response.content else None
        except ValueError:
            raise LinkError(
                f"{self.url} answered {response.status_code}, and not as Boltwatch does"
            ) from None
        if response.is_success:
            return body
        detail = body.get("detail") if isinstance(body, dict) else None
        message = f"the service answered {response.status_code}: {detail or response.reason_phrase}"
        # A refusal with no detail is some proxy's, and must not cost a segment.
        if detail is None or not response.is_client_error:
            raise LinkError(message)
        raise (BadInputError if response.status_code in _NEVER_ACCEPTED else RefusedError)(message)

    def close(self) -> None:
        self._http.close()


def _checked(url: str) -> httpx.URL:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL as error:
        raise RefusalError(f"{url!r} is not an address: {error}") from error
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise RefusalError(f"{url!r} must begin with http:// or https://, and name a host")
    return parsed


def _tls_context(ca_file: Path | None, is_local: bool) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise RefusalError(f"{ca_file} is not a certificate in PEM form: {error}") from error
    if is_local:
        context.check_hostname = False
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return context
