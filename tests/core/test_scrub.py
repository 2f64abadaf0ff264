from ctxedit.core import scrub
from ctxedit.service.tools.arguments import BY_TOOL


def test_every_argument_that_can_quote_the_chat_is_scrubbed():
    texts = {
        name
        for arguments in BY_TOOL.values()
        for name, field in arguments.model_fields.items()
        if field.annotation in (str, str | None, list[str])
    }
    # A retry token is ctxedit's own, and a branch's name is in the results as well.
    assert texts - {"token", "name"} == set(scrub.FREE_TEXT)
