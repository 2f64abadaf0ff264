"""The models that choose the calls. Each takes Chat Completions messages, and gives its calls."""

import json
import os
import sys
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from benchmarks.real_model import install, make_importable

Json = dict[str, Any]
# A tool's name, and its arguments.
Call = tuple[str, Json]

KEY_VARIABLE = "CTXEDIT_BENCH_KEY"
_PATIENCE_SECONDS = 1800
_SMALL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


@dataclass(frozen=True)
class Endpoint:
    """Any server for Chat Completions with tools."""

    url: str
    model: str

    def calls(self, system: str, tools: list[Json], messages: list[Json]) -> list[Call]:
        reply = self._complete(system, messages, tools=tools)
        called = [call["function"] for call in reply.get("tool_calls") or []]
        return [(call["name"], _first_object(call["arguments"])) for call in called]

    def _complete(self, system: str, messages: list[Json], **fields: object) -> Json:
        body = {"model": self.model, "messages": [{"role": "system", "content": system}, *messages]}
        headers = {"Content-Type": "application/json"}
        if key := os.environ.get(KEY_VARIABLE):
            headers["Authorization"] = f"Bearer {key}"
        url = f"{self.url.rstrip('/')}/chat/completions"
        proxies = {} if urlsplit(url).hostname in ("127.0.0.1", "localhost") else None
        opener = urllib.request.build_opener(urllib.request.ProxyHandler(proxies))
        try:
            request = urllib.request.Request(url, json.dumps(body | fields).encode(), headers)
            with opener.open(request, timeout=_PATIENCE_SECONDS) as response:
                return json.load(response)["choices"][0]["message"]
        except (OSError, ValueError, LookupError) as error:
            cause = error.read(300) if isinstance(error, urllib.error.HTTPError) else repr(error)
            sys.exit(f"{url} gave no answer ({cause}). Check --url, --model and {KEY_VARIABLE}.")


class SmolLM(Endpoint):
    """Its chat template has no place for tools, so they go in the text, in the form it knows.

    Its reply is begun for it. Left to itself, it answers in prose as the chat did before.
    """

    def calls(self, system: str, tools: list[Json], messages: list[Json]) -> list[Call]:
        system = (
            f"{system}\n\nYou have access to the following tools:\n"
            f"<tools>{json.dumps(tools)}</tools>"
            "\n\nAnswer the user's latest message with the calls that it needs, in this format:\n"
            '<tool_call>[{"name": "tool_name", "arguments": {"argument": "value"}}]</tool_call>\n'
            "If it needs none of these tools, answer <tool_call>[]</tool_call>"
        )
        begun = [*map(_as_text, messages), {"role": "assistant", "content": "<tool_call>"}]
        # Only its first call is taken: it tends to go on through the list of tools.
        reply = self._complete(system, begun, temperature=0, max_tokens=72, stop=["</", "}, {"])
        call = _first_object(f"{reply['content']}}}")
        arguments = call.get("arguments")
        return [(call["name"], arguments or {})] if "name" in call else []


@contextmanager
def small_model() -> Iterator[SmolLM]:
    """Served by llama.cpp, in xllamacpp's build. conda-forge's has no AVX, and is far slower."""
    weights = install(_SMALL, "Q4_K_M")
    make_importable("xllamacpp", "xllamacpp==2026.10.11549")
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path, params.hostnames, params.port = str(weights), ["127.0.0.1"], 0
    # With one slot, each request finds the tools in the prompt cache.
    params.n_ctx, params.n_parallel, params.verbosity = 4096, 1, 1
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = 1
    server = xllamacpp.Server(params)
    yield SmolLM(f"{server.listening_address}/v1", weights.stem)


def _as_text(message: Json) -> Json:
    if message["role"] == "tool":
        return {"role": "user", "content": f"<tool_response>{message['content']}</tool_response>"}
    if called := [call["function"] for call in message.get("tool_calls", [])]:
        calls = [call | {"arguments": json.loads(call["arguments"])} for call in called]
        return {"role": "assistant", "content": f"<tool_call>{json.dumps(calls)}</tool_call>"}
    return message


def _first_object(text: str) -> Json:
    with suppress(ValueError):
        return json.JSONDecoder().raw_decode(text, text.index("{"))[0]
    return {}
