import json

import pytest

from ctxedit.setup import hosts
from ctxedit.setup.plan import plan_for
from tests.setup.hosts.launching import launched

CONFIG, INLINE = ".config/opencode/opencode.json", "OPENCODE_CONFIG_CONTENT"
PLUGIN = ".config/opencode/plugins/ctxedit.js"


def upstreams(world, config):
    return {n: world.leads_to(p["options"]["baseURL"]) for n, p in config["provider"].items()}


def test_a_first_setup_installs_the_plugin_whatever_the_login(world):
    world.write(".local/share/opencode/auth.json", {"openai": {"type": "oauth"}})
    assert "Effect: native" in world.ctxedit("setup", "opencode")
    assert (world.home / PLUGIN).exists()
    assert not (world.home / CONFIG).exists()
    assert "opencode: native" in world.ctxedit("doctor")


def test_a_setup_with_the_gateway_stays_until_the_user_chooses_the_plugin(world):
    world.write(".local/share/opencode/auth.json", {"xai": {"type": "api"}})
    world.ctxedit("setup", "opencode", "--no-native")
    assert "Effect: live" in world.ctxedit("setup", "opencode")
    assert not (world.home / PLUGIN).exists()
    assert "Effect: native" in world.ctxedit("setup", "opencode", "--native")
    assert not (world.home / CONFIG).exists()


def test_only_providers_in_use_are_named(world):
    logins = {"anthropic": {"type": "api"}, "openai": {"type": "oauth"}, "other": {"type": "api"}}
    world.write(".local/share/opencode/auth.json", logins)
    world.write(CONFIG, {"provider": {"own": {"options": {"baseURL": "{env:CORP}/v1"}}}})
    output = world.ctxedit("setup", "opencode", "--no-native", CORP="https://corp.test")
    assert upstreams(world, world.get(CONFIG)) == {
        "own": "https://corp.test/v1",
        "anthropic": "https://api.anthropic.com/v1",
    }
    assert "openai stays direct" in output
    assert "other stays direct" in output


def test_a_url_is_changed_in_the_file_that_wins(world):
    world.write(CONFIG, {})
    world.write("custom.json", {"provider": {"a": {"options": {"baseURL": "https://a.test"}}}})
    world.ctxedit(
        "setup", "opencode", "--no-native", OPENCODE_CONFIG=str(world.home / "custom.json")
    )
    assert upstreams(world, world.get("custom.json")) == {"a": "https://a.test"}


def test_a_run_keeps_the_projects_url_and_the_users_inline_config(world):
    own = {"provider": {"a": {"options": {"baseURL": "https://a.test"}}}}
    world.write(world.project / "opencode.json", own)
    config = json.loads(launched(world, "opencode", **{INLINE: '{"share": "auto",}'}).env[INLINE])
    assert upstreams(world, config) == {"a": "https://a.test"}
    assert config["share"] == "auto"
    assert config["mcp"]["ctxedit"]["command"][-1] == "mcp"


@pytest.mark.parametrize(
    ("platform", "folder"),
    [("linux", "etc"), ("darwin", "Library/Application Support"), ("win32", "ProgramData")],
)
def test_a_provider_with_a_managed_base_url_stays_direct(world, platform, folder):
    managed = {"provider": {"anthropic": {"options": {"baseURL": "https://corp.test"}}}}
    world.write(world.root / folder / "opencode/opencode.json", managed)
    machine = world.machine(platform, ANTHROPIC_API_KEY="k", XAI_API_KEY="k")
    plan = plan_for(hosts.named("opencode"), machine, native=False)
    assert [setting.key[1] for setting in plan.connection.settings] == ["xai"]
    assert "managed" in plan.connection.notes[0]
