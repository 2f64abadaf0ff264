"""What to tell the user when a change is only soft: the host's own way, and how to go live."""

import re
from enum import Enum, auto
from typing import NamedTuple


class OnGateway(Enum):
    """Whether a chat passes through the gateway, though its call was not found there."""

    YES = auto()
    MAYBE = auto()
    NO = auto()


class _Advice(NamedTuple):
    # The name that `ctxedit setup` takes.
    name: str
    # Words in its name as an MCP client.
    client: str = ""
    # How its User-Agent begins, in lower case.
    user_agent: str = ""
    own_way: str = "start a new chat"
    # The name of its MCP library, if it gives that in place of its own.
    library: str = ""


_HOSTS = (
    _Advice("claude-code", "claude-code", "claude-cli/", "type /clear"),
    _Advice("codex", "codex", "codex", "type /new"),
    _Advice("gemini-cli", "gemini", "geminicli", "type /clear"),
    _Advice("opencode", "opencode", "opencode/", "type /new"),
    _Advice("cherry-studio", "cherry", "", "press Ctrl+K (Cmd+K on a Mac) for a new context"),
    _Advice("vscode", "visual-studio-code"),
    _Advice("pi", "pi", "pi/", "type /new"),
    _Advice("librechat", "librechat"),
    _Advice("chatbox", "chatbox"),
    _Advice("jan", "jan", library="rmcp"),
    _Advice("open-webui", library="mcp"),
    _Advice("oterm", library="mcp"),
)


def own_way(client: str) -> str:
    return (_named(client) or _Advice("")).own_way


def going_live(client: str, on_gateway: OnGateway = OnGateway.NO) -> str:
    """A sentence for the model. Only a user who is surely off the gateway is told to start it."""
    typing = "the user can send `ctx clear` as a message of its own, or run `ctxedit ui`"
    if on_gateway is OnGateway.YES:
        return (
            "This chat passes through ctxedit's gateway, but this call could not be matched to it."
            f" For a real (live) change, {typing}."
        )
    if on_gateway is OnGateway.MAYBE:
        return (
            f"This chat may pass through ctxedit's gateway. For a real (live) change, {typing}. If"
            " you answer that message and not ctxedit, it does not, and `ctxedit doctor` says why."
        )
    return f"This chat does not pass through ctxedit's gateway. To go live, {_setting_up(client)}."


def may_be_same_host(client: str, user_agent: str) -> bool:
    """Whether an MCP client's name and a request's User-Agent could be one app's."""
    agent = user_agent.lower()
    if (host := _named(client)) and host.user_agent:
        return agent.startswith(host.user_agent)
    return not any(other.user_agent and agent.startswith(other.user_agent) for other in _HOSTS)


def _setting_up(client: str) -> str:
    if host := _named(client):
        return f"the user can run `ctxedit setup {host.name}` and restart the app"
    likely = " or ".join(f"`ctxedit setup {h.name}`" for h in _HOSTS if client == h.library != "")
    details = f"{likely}, if it is that app," if likely else "`ctxedit doctor`"
    return (
        "the user can run `ctxedit gateway` and use its URL as the app's model base URL, if the app"
        f" has that setting ({details} has details)"
    )


def _named(client: str) -> _Advice | None:
    words = f"-{re.sub('[^a-z0-9]+', '-', client.lower())}-"
    return next((host for host in _HOSTS if host.client and f"-{host.client}-" in words), None)
