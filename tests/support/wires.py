"""How a host speaks each dialect: through the official SDK where there is one."""

import json
import ssl
from dataclasses import dataclass

import aiohttp
import anthropic
import openai
from openai.lib.streaming.chat import ChatCompletionStreamState

KEY = "sk-secret-test-key"
TOOLS = ["read", "mcp__ctxedit__clear_conversation"]
SCHEMA = {"type": "object", "properties": {}}
# Making one is most of the cost of a client. It has no certificates, since loopback needs none.
_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class Refused(Exception):
    """An error response, with the message from the provider's own error shape."""


@dataclass
class Made:
    """A call that the model made."""

    id: str
    name: str
    arguments: object


class Anthropic:
    name, key = "anthropic", "messages"

    def user(self, text):
        return {"role": "user", "content": text}

    def results(self, answered):
        parts = [{"type": "tool_result", "tool_use_id": c.id, "content": t} for c, t in answered]
        return [{"role": "user", "content": parts}]

    def calls(self, items):
        parts = [part for item in items for part in item["content"]]
        return [Made(p["id"], p["name"], p["input"]) for p in parts if p["type"] == "tool_use"]

    def body(self, model, system, history, tools=True):
        offered = {"tools": [{"name": n, "input_schema": SCHEMA} for n in TOOLS]} if tools else {}
        return {"model": model, "max_tokens": 2000, "system": system, "messages": history} | offered

    async def send(self, url, body, headers, stream):
        async with self._client(url, headers) as client:
            try:
                if stream:
                    async with client.messages.stream(**body) as events:
                        message = await events.get_final_message()
                else:
                    message = await client.messages.create(**body)
            except anthropic.APIStatusError as error:
                raise Refused(error.body["error"]["message"]) from None
        parts = [part.model_dump(exclude_none=True) for part in message.content]
        return [{"role": "assistant", "content": parts}]

    async def count(self, url, body):
        async with self._client(url, {}) as client:
            await client.messages.count_tokens(**{k: body[k] for k in body.keys() - {"max_tokens"}})

    def _client(self, url, headers):
        return anthropic.AsyncAnthropic(
            base_url=url, api_key=KEY, default_headers=headers, max_retries=0, http_client=_http()
        )


class OpenAIChat:
    name, key = "openai-chat", "messages"

    def user(self, text):
        return {"role": "user", "content": text}

    def results(self, answered):
        return [{"role": "tool", "tool_call_id": c.id, "content": text} for c, text in answered]

    def calls(self, items):
        calls = [call for item in items for call in item.get("tool_calls", [])]
        return [
            Made(c["id"], c["function"]["name"], json.loads(c["function"]["arguments"]))
            for c in calls
        ]

    def body(self, model, system, history, tools=True):
        offered = [
            {"type": "function", "function": {"name": n, "parameters": SCHEMA}} for n in TOOLS
        ]
        messages = [{"role": "system", "content": system}, *history]
        return {"model": model, "messages": messages} | ({"tools": offered} if tools else {})

    async def send(self, url, body, headers, stream):
        # The SDK sends an extra body as it is. Walking a history takes it longer than the request.
        if history := body.get(self.key):
            body = body | {
                self.key: [],
                "extra_body": {self.key: history} | body.get("extra_body", {}),
            }
        async with self._client(url, headers) as client:
            try:
                return await self._ask(client, body, stream)
            except openai.APIStatusError as error:
                raise Refused(error.body["message"]) from None

    async def _ask(self, client, body, stream):
        if stream:
            state = ChatCompletionStreamState()
            async for chunk in await client.chat.completions.create(**body, stream=True):
                state.handle_chunk(chunk)
            completion = state.current_completion_snapshot
        else:
            completion = await client.chat.completions.create(**body)
        return [completion.choices[0].message.model_dump(exclude_none=True)]

    def _client(self, url, headers):
        return openai.AsyncOpenAI(
            base_url=f"{url}/v1",
            api_key=KEY,
            default_headers=headers,
            max_retries=0,
            http_client=_http(),
        )


class OpenAIResponses(OpenAIChat):
    name, key = "openai-responses", "input"

    def results(self, answered):
        return [{"type": "function_call_output", "call_id": c.id, "output": t} for c, t in answered]

    def calls(self, items):
        return [
            Made(item["call_id"], item["name"], json.loads(item["arguments"]))
            for item in items
            if item["type"] == "function_call"
        ]

    def body(self, model, system, history, tools=True):
        offered = [{"type": "function", "name": name, "parameters": SCHEMA} for name in TOOLS]
        body = {"model": model, "instructions": system, "input": history, "store": False}
        return body | ({"tools": offered} if tools else {})

    async def count(self, url, body):
        async with self._client(url, {}) as client:
            await client.responses.input_tokens.count(model=body["model"], input=body["input"])

    async def _ask(self, client, body, stream):
        if stream:
            events = [event async for event in await client.responses.create(**body, stream=True)]
            response = events[-1].response
        else:
            response = await client.responses.create(**body)
        return [item.model_dump(exclude_none=True) for item in response.output]


class Gemini:
    name, key = "gemini", "contents"

    def user(self, text):
        return {"role": "user", "parts": [{"text": text}]}

    def results(self, answered):
        parts = [
            {"functionResponse": {"name": call.name, "response": {"output": text}}}
            for call, text in answered
        ]
        return [{"role": "user", "parts": parts}]

    def calls(self, items):
        calls = [p["functionCall"] for item in items for p in item["parts"] if "functionCall" in p]
        return [Made(call.get("id", ""), call["name"], call["args"]) for call in calls]

    def body(self, model, system, history, tools=True):
        offered = {"tools": [{"functionDeclarations": [{"name": name} for name in TOOLS]}]}
        body = {"model": model, "systemInstruction": {"parts": [{"text": system}]}}
        return body | {"contents": history} | (offered if tools else {})

    async def send(self, url, body, headers, stream):
        method = "streamGenerateContent?alt=sse&" if stream else "generateContent?"
        text = await _post(f"{url}/v1beta/models/{body['model']}:{method}key={KEY}", body, headers)
        lines = [line[5:] for line in text.split("\n") if line.startswith("data:")] or [text]
        parts = []
        for event in map(json.loads, lines):
            for part in event["candidates"][0].get("content", {}).get("parts", []):
                if parts and part.keys() == parts[-1].keys() == {"text"}:
                    parts[-1]["text"] += part["text"]
                elif part != {"text": ""}:
                    parts.append(part)
        return [{"role": "model", "parts": parts}]

    async def count(self, url, body):
        await _post(f"{url}/v1beta/models/m:countTokens", {"contents": body["contents"]}, {})


class Ollama(OpenAIChat):
    name = "ollama"

    def results(self, answered):
        return [{"role": "tool", "tool_name": c.name, "content": text} for c, text in answered]

    def calls(self, items):
        calls = [call["function"] for item in items for call in item.get("tool_calls", [])]
        return [Made("", call["name"], call["arguments"]) for call in calls]

    async def send(self, url, body, headers, stream):
        text = await _post(f"{url}/api/chat", body | {"stream": stream}, headers)
        message = {"role": "assistant", "content": ""}
        for line in filter(None, text.split("\n")):
            for key, value in json.loads(line)["message"].items():
                if key != "role":
                    message[key] = message[key] + value if key in message else value
        return [message]


WIRES = {w.name: w for w in (Anthropic(), OpenAIChat(), OpenAIResponses(), Gemini(), Ollama())}


def _http():
    return anthropic.DefaultAsyncHttpxClient(verify=_TLS, trust_env=False)


async def _post(url, body, headers):
    async with aiohttp.request("POST", url, json=body, headers=headers) as response:
        text = await response.text()
    if not response.ok:
        error = json.loads(text)["error"]
        raise Refused(error if isinstance(error, str) else error["message"])
    return text
