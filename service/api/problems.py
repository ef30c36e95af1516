"""Every error as an RFC 9457 problem."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from boltwatch.service.errors import (
    USER_ERRORS,
    ConflictError,
    NotFoundError,
    NotYetError,
    describe_invalid,
    plain_cause,
)
from boltwatch.service.store.database import StoreUnavailableError

MEDIA_TYPE = "application/problem+json"
RETRY_SOON = {"Retry-After": "2"}
_STATUSES: dict[type, int] = {
    NotFoundError: 404,
    ConflictError: 409,
    NotYetError: 409,
    StoreUnavailableError: 503,
}


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[dict[str, str]] | None = None


DOCUMENTED_PROBLEMS: dict[int | str, dict[str, Any]] = {
    statuses: {
        "description": title,
        "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}},
    }
    for statuses, title in (("4XX", "Refused; nothing was changed"), ("503", "Try again"))
}


def problem(
    status: int,
    detail: str,
    headers: Mapping[str, str] | None = None,
    errors: list[dict[str, str]] | None = None,
) -> JSONResponse:
    # A key that a client sent may hold half a surrogate pair, which UTF-8 cannot.
    detail = detail.encode(errors="replace").decode()
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, errors=errors)
    return JSONResponse(body.model_dump(exclude_none=True), status, headers, MEDIA_TYPE)


async def refusal(_request: Request, error: Exception) -> JSONResponse:
    status = _STATUSES.get(type(error), 422)
    may_pass = isinstance(error, NotYetError | StoreUnavailableError)
    return problem(status, str(error), RETRY_SOON if may_pass else None)


async def _http_error(_request: Request, error: Exception) -> JSONResponse:
    assert isinstance(error, HTTPException)
    return problem(error.status_code, error.detail, error.headers)


async def _invalid_request(_request: Request, error: Exception) -> JSONResponse:
    assert isinstance(error, RequestValidationError)
    errors = list(error.errors())[:20]
    # Whether a key was in the body or in the query is of use only to programs.
    by_key = [one | {"loc": one["loc"][1:] or _whole(one)} for one in errors]
    return problem(422, describe_invalid(by_key), errors=[_locate(one) for one in errors])


def _whole(error: Mapping[str, Any]) -> tuple[str, ...]:
    """Our own checks speak in whole sentences, and pydantic's need a subject."""
    return () if error["type"] == "value_error" else tuple(error["loc"])


def _locate(error: Mapping[str, Any]) -> dict[str, str]:
    place, *path = (str(part).encode(errors="replace").decode() for part in error["loc"])
    detail = plain_cause(error)
    if place != "body":
        return {"detail": detail, "parameter": ".".join(path)}
    escaped = (part.replace("~", "~0").replace("/", "~1") for part in path)
    return {"detail": detail, "pointer": "/".join(["#", *escaped])}


async def _client_left(_request: Request, _error: Exception) -> JSONResponse:
    """Nobody reads this answer, but without it the log would show an error of our own."""
    return problem(400, "the connection closed before the body was complete")


async def _internal_error(_request: Request, _error: Exception) -> JSONResponse:
    return problem(500, "Boltwatch met an error of its own; its log has the details")


def answer_errors_as_problems(app: FastAPI) -> None:
    for kind in USER_ERRORS:
        app.add_exception_handler(kind, refusal)
    app.add_exception_handler(HTTPException, _http_error)
    app.add_exception_handler(RequestValidationError, _invalid_request)
    app.add_exception_handler(ClientDisconnect, _client_left)
    app.add_exception_handler(Exception, _internal_error)
