"""Serves the dashboard and the API's docs, with nothing taken from another host."""

import mimetypes
from pathlib import Path
from string import Template
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles

_FOLDER = Path(__file__).parent / "static"
_PLAIN_SCRIPTS = ("uPlot.iife.min.js", "swagger-ui-bundle.js")
"""These are no modules: the page that needs one names it."""
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; "
        "img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    # Always revalidated, so that an upgrade never mixes old modules with new ones.
    "Cache-Control": "no-cache",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class _Assets(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers.update(_HEADERS)
        return response


def add_dashboard(app: FastAPI, *, admits_guests: bool) -> None:
    """`admits_guests` tells the pages that they may read without a token."""
    # Windows takes types from its registry, where scripts are often text/plain.
    mimetypes.add_type("text/javascript", ".js")

    def add_page(path: str, file_name: str) -> None:
        template = Template((_FOLDER / file_name).read_text(encoding="utf-8"))
        guests = "admitted" if admits_guests else "refused"
        page = template.substitute(guests=guests, preloads=_preloads())

        async def send_page(_: Request) -> Response:
            return HTMLResponse(page, headers=_HEADERS)

        app.add_route(path, send_page, include_in_schema=False)

    add_page("/", "index.html")
    add_page("/docs", "docs.html")
    app.add_route("/favicon.ico", _send_to_icon, include_in_schema=False)
    # Some installs, such as that of `make demo`, are trees of links.
    app.mount("/static", _Assets(directory=_FOLDER, follow_symlink=True))


def _preloads() -> str:
    """Name every module at once, or a browser would find them one import after another."""
    paths = [path for path in _FOLDER.glob("*/**/*.js") if path.name not in _PLAIN_SCRIPTS]
    modules = sorted(path.relative_to(_FOLDER).as_posix() for path in paths)
    return "".join(f'<link rel="modulepreload" href="static/{name}">' for name in modules)


async def _send_to_icon(_: Request) -> Response:
    return RedirectResponse("static/icon.svg")
