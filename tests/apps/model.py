"""A scripted model that tells an app's chat from its side requests."""

import re
from collections import deque

from tests.support.provider import Reply

_RETRY = re.compile(r'token=\\*"(ctx-t-\w+)')


class Model:
    """Plays one turn at a time: some tool calls, then an answer."""

    def __init__(self, app):
        self.chats = []
        self._app = app
        self._calls = deque()
        self._just_called = None
        self._answer = None

    def will(self, answer, *calls):
        """Each call is a tool's name and its arguments. One that gets a `retry` is made again."""
        self._answer = answer
        self._calls = deque(calls)

    def __call__(self, seen):
        if kind := self._app.side_request(seen.body):
            return self._app.side_reply(kind, seen)
        self.chats.append(seen)
        called, self._just_called = self._just_called, None
        # Apps that call tools in plain text give the result some other role.
        if called and (retry := _RETRY.search(seen.turns[-1].text)):
            self._calls.appendleft((called[0], called[1] | {"token": retry[1]}))
        if not self._calls:
            return Reply(self._answer)
        self._just_called = self._calls.popleft()
        return self._app.call(seen, *self._just_called)
