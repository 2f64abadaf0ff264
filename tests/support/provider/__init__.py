"""A stand-in for model providers that refuses what the real ones refuse.

It is the independent judge of every projection, so it imports nothing from ctxedit.

    with Provider() as provider:
        provider.will(Reply(calls=[Call("read", {"path": "a.txt"})]))
        ...  # point a client at provider.url
        assert "green" not in provider.last.text
        assert not provider.refused

A word in the model's name switches on a rule that only some models have:

    strict     user and assistant alternate, and the user comes first
    deepseek   the model always reasons, and a step with calls must come back with its reasoning:
               `reasoning_content`, a thinking block (signed with a UUID that nothing checks),
               or a `reasoning_text` item. With tools, so must any step but on Anthropic's route
    kimi       the same on Anthropic's route, with signatures that look like Anthropic's
    bound      a thinking block is valid only after what preceded it when it was written

Signatures and ids carry what a provider would remember, so `refusal` needs no server.
Build histories that have them with `answer`, or `sign` an Anthropic one.

`server` is the HTTP side, `dialects` the routes and the pure checks, `exchange` the values
that tests handle, and `wire` what the dialects share. Each other file is one dialect.
"""

from .anthropic import sign
from .dialects import answer, refusal
from .exchange import Call, Raw, Reply, Seen
from .server import Provider

__all__ = ["Call", "Provider", "Raw", "Reply", "Seen", "answer", "refusal", "sign"]
