"""The page's files."""

from pathlib import Path

from aiohttp import web

from ctxedit import phrases

_FOLDER = Path(__file__).with_name("static")
# Not `mimetypes`: on Windows it follows the registry, which may call a script plain text.
_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".json": "application/json",
    ".svg": "image/svg+xml",
}


def routes() -> list[web.RouteDef]:
    """One route for each file, so that no path from a request ever reaches the disk."""
    files = [path for path in _FOLDER.rglob("*") if path.suffix in _TYPES]
    named = {f"/{path.relative_to(_FOLDER).as_posix()}": path for path in files}
    named |= {f"/words/{path.name}": path for path in Path(str(phrases.FOLDER)).glob("*.json")}
    return [_route(name, path) for name, path in (named | {"/": named["/index.html"]}).items()]


def _route(name: str, path: Path) -> web.RouteDef:
    async def send(_: web.Request) -> web.Response:
        kind = _TYPES[path.suffix]
        return web.Response(body=path.read_bytes(), content_type=kind, charset="utf-8")

    return web.get(name, send)
