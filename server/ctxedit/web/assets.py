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
    ".svg": "image/svg+xml",
}


def routes() -> list[web.RouteDef]:
    """One route for each file, so that no path from a request ever reaches the disk."""
    files = [path for path in _FOLDER.rglob("*") if path.suffix in _TYPES]
    named = {f"/{path.relative_to(_FOLDER).as_posix()}": path for path in files}
    named["/"] = named["/index.html"]
    return [*(_route(name, path) for name, path in named.items()), *map(_words, phrases.LANGUAGES)]


def _words(language: str) -> web.RouteDef:
    async def send(_: web.Request) -> web.Response:
        return web.json_response(phrases.catalogue(language))

    return web.get(f"/words/{language}.json", send)


def _route(name: str, path: Path) -> web.RouteDef:
    async def send(_: web.Request) -> web.Response:
        kind = _TYPES[path.suffix]
        return web.Response(body=path.read_bytes(), content_type=kind, charset="utf-8")

    return web.get(name, send)
