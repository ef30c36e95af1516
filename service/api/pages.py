"""A `Page` whose items are JSON already."""

import json
from collections.abc import Iterable

from fastapi import Response


def page_response(items: Iterable[bytes], cursor: str | None = None) -> Response:
    body = b'{"items":[%b],"next":%b}' % (b",".join(items), json.dumps(cursor).encode())
    return Response(body, media_type="application/json")
