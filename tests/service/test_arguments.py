"""Models and strict-mode hosts fill optional arguments with blanks."""

import pytest

from ctxedit.core.markers import Tool
from ctxedit.service.results import Refusal
from ctxedit.service.tools.arguments import BY_TOOL, parse
from tests.support.world import ours

BLANKS = ["", " \n", 0, None, False, [], [""], {}]
NEEDED = {"start": "m1", "message": "m1", "text": "New.", "action": "list"}


@pytest.mark.parametrize("blank", BLANKS, ids=repr)
@pytest.mark.parametrize("tool", BY_TOOL)
def test_a_blank_optional_argument_counts_as_left_out(tool, blank):
    fields = BY_TOOL[tool].model_fields
    given = {name: value for name, value in NEEDED.items() if name in fields}
    assert parse(tool, dict.fromkeys(fields, blank) | given) == parse(tool, given)


@pytest.mark.parametrize(("find", "replace"), [("a", ""), ("a", " "), ("\n\n", "\n"), (1, 0)])
def test_find_and_replace_mean_what_they_say(find, replace):
    call = parse(Tool.EDIT, {"message": "m1", "text": " ", "find": find, "replace": replace})
    assert (call.text, call.find, call.replace) == ("", str(find), str(replace))


@pytest.mark.parametrize("given", [{"find": "", "replace": ""}, {"find": "a", "replace": None}])
def test_an_edit_of_nothing_but_blanks_is_refused(given):
    with pytest.raises(Refusal, match="both find and replace"):
        parse(Tool.EDIT, {"message": "m1", "text": ""} | given)


async def test_a_call_matches_its_record_when_the_host_fills_in_blanks(world, chat):
    await chat.say("Shorten your answer", calls=[ours("edit_message", message="m2", text="Ok.")])
    chat.waiting[0].arguments = chat.waiting[0].arguments | {"find": "", "replace": "", "token": 0}
    [result] = await chat.run_calls()
    assert (result["status"], result["effect"]) == ("applied", "live")
