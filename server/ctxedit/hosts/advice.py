"""What to tell the user when a change is only soft: the host's own way, and how to go live."""

import re
from enum import Enum, auto

from ctxedit.hosts.host import Host
from ctxedit.hosts.registry import HOSTS

_SESSION = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_UNKNOWN = Host("", "the app")


class OnGateway(Enum):
    """Whether a chat passes through the gateway, though its call was not found there."""

    YES = auto()
    MAYBE = auto()
    NO = auto()


def own_way(client: str) -> str:
    return _named(client).own_way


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


def switching_on(client: str) -> str:
    """For a user who has been asked once, and is not asked again."""
    setup = f"`ctxedit setup {name_of(client)}`"
    return (
        f"Real clears are off. To go live, the user can ask you to switch them on, or run {setup}."
    )


def resuming(client: str, chat: str, holds: bool) -> str:
    """The step that is left once a host is set up. The `chat`'s name may hold its session id."""
    host, session = _named(client), _SESSION.search(chat)
    how = f"run `{host.resume} {session[0]}`" if host.resume and session else "resume this chat"
    then = (
        "this clear holds, unless they compact first" if holds else "they can ask for a real change"
    )
    return (
        f"One step is left: the user has to quit {host.title} and {how}. Once the chat passes"
        f" through the gateway, {then}. Sending `ctx context` there shows whether it does."
    )


def name_of(client: str) -> str:
    """The name that `ctxedit setup` takes, or nothing for an app that is not known."""
    return _named(client).name


def may_be_same_host(client: str, user_agent: str) -> bool:
    """Whether an MCP client's name and a request's User-Agent could be one app's."""
    if (host := _named(client)).user_agent:
        return host.sent(user_agent)
    return not any(other.sent(user_agent) for other in HOSTS)


def _setting_up(client: str) -> str:
    if name := name_of(client):
        return f"the user can run `ctxedit setup {name}` and restart the app"
    names = [host.name for host in HOSTS if client and client == host.mcp_library]
    likely = " or ".join(f"`ctxedit setup {name}`" for name in names)
    details = f"{likely}, if it is that app," if likely else "`ctxedit doctor`"
    return (
        "the user can run `ctxedit gateway` and use its URL as the app's model base URL, if the app"
        f" has that setting ({details} has details)"
    )


def _named(client: str) -> Host:
    return next((h for h in HOSTS if h.client and _words(h.client) in _words(client)), _UNKNOWN)


def _words(name: str) -> str:
    return f"-{'-'.join(re.findall('[a-z0-9]+', name.lower()))}-"
