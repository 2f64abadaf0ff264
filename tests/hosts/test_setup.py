import base64
import json
import re
from datetime import UTC, datetime

import pytest

from ctxedit import skill
from tests.hosts.wiring import KINDS, desk_with
from tests.setup.world import CTXEDIT, answering, free_port, snapshot
from tests.support.hosts import ClaudeCode, Codex, GeminiCli

pytestmark = pytest.mark.hosts


@pytest.fixture(params=KINDS)
def desk(request, tmp_path):
    with desk_with(request.param, tmp_path) as desk:
        yield desk


def set_up(desk):
    desk.ctxedit("setup", desk.host.program, "--no-native")
    # Gemini CLI prefers the shell's variable to the file that is being tested.
    desk.host.env.pop("GOOGLE_GEMINI_BASE_URL", None)


def test_after_setup_a_clear_is_live_and_after_undo_the_host_works_alone(desk):
    shell = dict(desk.host.env)
    set_up(desk)
    assert ": live" in desk.ctxedit("doctor", desk.host.program)
    with desk.starting_by():
        desk.assert_a_clear_is_live()
    # Codex lists a skill by its path, and the others by its description.
    description = re.search(r"description:\W*(\w[\w ]{9,})", skill.text())[1]
    assert any(sign in desk.model.chats[0].text for sign in ("ctxedit/SKILL.md", description))

    desk.ctxedit("setup", desk.host.program, "--undo")
    desk.stop_gateway()
    desk.host.env = shell
    assert desk.host.session().say("Hello").startswith("Answer")
    assert "ctxedit" not in desk.model.last.text.replace(str(desk.scratch), "")


def test_undo_gives_back_every_byte(desk):
    before = snapshot(desk.host.home)
    set_up(desk)
    desk.ctxedit("setup", desk.host.program, "--undo")
    assert snapshot(desk.host.home) == before


def test_a_host_brings_a_dead_gateway_back(desk):
    set_up(desk)
    desk.stop_gateway()
    assert desk.host.session().say("Hello").startswith("Answer")
    assert "gateway: up" in desk.ctxedit("doctor", desk.host.program)


def test_a_claude_subscription_reaches_anthropic(tmp_path):
    with desk_with(ClaudeCode, tmp_path) as desk:
        desk.stand_in_for("anthropic")
        del desk.host.env["ANTHROPIC_BASE_URL"], desk.host.env["ANTHROPIC_API_KEY"]
        desk.host.env["CLAUDE_CODE_OAUTH_TOKEN"] = "sk-ant-oat01-dummy"
        set_up(desk)
        desk.host.session().say("Hello")
        assert desk.model.last.path.startswith("/via-anthropic/v1/messages")
        assert desk.model.last.headers["Authorization"] == "Bearer sk-ant-oat01-dummy"


def test_a_chatgpt_login_reaches_chatgpt(tmp_path):
    claims = {"exp": 2**32, "https://api.openai.com/auth": {"chatgpt_account_id": "me"}}
    token = f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.x"
    tokens = {"id_token": token, "access_token": token, "refresh_token": "r", "account_id": "me"}
    # Before a turn, Codex asks ChatGPT where the account lives.
    port = free_port()
    account = {"id": "me", "workspace_backend_origin": f"https://127.0.0.1:{port}"}
    accounts = {"accounts": [account | {"account_routing_override": "NO_CONSTRAINT"}]}
    with desk_with(Codex, tmp_path) as desk, answering(port, accounts):
        desk.stand_in_for("chatgpt")
        login = {"tokens": tokens, "last_refresh": datetime.now(UTC).isoformat()}
        desk.host.write_config(".codex/auth.json", login)
        config, own = desk.host.home / ".codex/config.toml", f"http://127.0.0.1:{port}/"
        text = re.sub("openai_base_url.*", f'chatgpt_base_url = "{own}"', config.read_text("utf-8"))
        config.write_text(text, "utf-8")
        set_up(desk)
        desk.host.session().say("Hello")
        assert desk.model.last.path == "/via-chatgpt/backend-api/codex/responses"
        assert desk.model.last.headers["Authorization"] == f"Bearer {token}"


def test_gemini_cli_with_only_a_key_in_the_shell_still_signs_in(tmp_path):
    with desk_with(GeminiCli, tmp_path) as desk:
        desk.stand_in_for("gemini")
        del desk.host.env["GOOGLE_GEMINI_BASE_URL"]
        desk.host.write_config(
            ".gemini/settings.json", {"privacy": {"usageStatisticsEnabled": False}}
        )
        with desk.starting_by(CTXEDIT, "run", "--"):
            desk.host.session().say("Hello")
        set_up(desk)
        desk.host.session().say("Hello")
        assert [seen.path.split("/")[1] for seen in desk.model.chats] == ["via-gemini"] * 2
