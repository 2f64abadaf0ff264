"""A stand-in for the embedding model that Open WebUI would download and run on the machine."""

import contextlib

from aiohttp import web
from aiohttp.test_utils import TestServer


@contextlib.asynccontextmanager
async def embeddings():
    """Yields a base URL. Every text gets the same vector, so a search finds all of a file."""

    async def embed(request):
        texts = (await request.json())["input"]
        return web.json_response({"data": [{"embedding": [1.0, 0.0]} for _ in texts]})

    app = web.Application()
    app.router.add_post("/v1/embeddings", embed)
    async with TestServer(app, host="127.0.0.1") as server:
        yield str(server.make_url("/v1"))
