"""The apps for which setup prints what to paste."""

import json
import re
import shlex
import tomllib

import pytest
import strictyaml

from ctxedit import config
from ctxedit.setup import daemon, hosts
from ctxedit.setup.plan import plan_for
from tests.setup.world import CTXEDIT, snapshot


def to_paste(output):
    return re.findall(r"(?s)\n\n(\S.*?)\n\n", output)


def token(world):
    return (world.state / "mcp-token").read_text(encoding="utf-8").strip()


def test_open_webui_gets_the_url_and_the_token(world):
    output = world.ctxedit("setup", "Open WebUI")
    [variable] = shlex.split(to_paste(output)[0])
    [connection] = json.loads(variable.removeprefix("TOOL_SERVER_CONNECTIONS="))
    assert connection["url"] == f"http://127.0.0.1:{world.mcp_port}/mcp"
    assert (connection["type"], connection["key"]) == ("mcp", token(world))
    assert f"https://api.openai.com -> {world.gateway}/openai" in output


def test_librechat_gets_yaml_that_lets_it_reach_a_private_address(world):
    (world.state / "mcp-token").write_text('a"#:b', encoding="utf-8")
    document = strictyaml.load(to_paste(world.ctxedit("setup", "librechat"))[0]).data
    server, address = document["mcpServers"]["ctxedit"], f"127.0.0.1:{world.mcp_port}"
    assert (server["type"], server["url"]) == ("streamable-http", f"http://{address}/mcp")
    assert server["headers"] == {"Authorization": 'Bearer a"#:b'}
    assert document["mcpSettings"] == {"allowedAddresses": [address]}


def test_chatbox_and_jan_start_the_server_themselves(world):
    [servers] = to_paste(world.ctxedit("setup", "chatbox"))
    assert json.loads(servers)["mcpServers"]["ctxedit"]["command"] == CTXEDIT
    assert f"Command: {CTXEDIT}" in world.ctxedit("setup", "jan")
    assert daemon.GATEWAY.is_relied_on()
    assert not daemon.MCP.is_relied_on()


@pytest.mark.parametrize(
    ("platform", "keys"), [("linux", {"allow_hosts", "listen"}), ("darwin", {"allow_hosts"})]
)
def test_docker_is_let_in_by_the_user_and_never_by_setup(world, platform, keys):
    world.ctxedit("setup", "open-webui")
    loaded = config.load(config.config_path())
    assert (loaded.allow_hosts, loaded.listen) == ((), ())

    step = plan_for(hosts.named("open-webui"), world.machine(platform)).steps[-1]
    settings = step.partition("\n\n")[2]
    assert set(tomllib.loads(settings)) == keys
    world.configure(settings)
    assert config.load(config.config_path()).allow_hosts == ("host.docker.internal",)


def test_jan_on_windows_is_told_of_its_origin_until_that_is_allowed(world):
    def notes(platform):
        return " ".join(plan_for(hosts.named("jan"), world.machine(platform)).connection.notes)

    assert "allow_origins" not in notes("linux")
    world.configure(re.search(r"allow_origins = \[.*?\]", notes("win32"))[0])
    assert "allow_origins" not in notes("win32")


def test_a_dry_run_and_doctor_make_no_token(cold):
    before = snapshot(cold.root)
    assert "with the key TOKEN" in cold.ctxedit("setup", "open-webui", "--dry-run")
    assert "has not been run" in cold.ctxedit("doctor", "open-webui")
    assert snapshot(cold.root) == before


def test_the_http_server_is_kept_until_its_last_host_is_undone(world):
    for name in ("open-webui", "librechat", "jan"):
        world.ctxedit("setup", name)
    assert "remove the ctxedit server" in world.ctxedit("setup", "open-webui", "--undo")
    assert daemon.MCP.is_relied_on()
    world.ctxedit("setup", "librechat", "--undo")
    assert (daemon.MCP.is_relied_on(), daemon.GATEWAY.is_relied_on()) == (False, True)


def test_doctor_fails_while_the_http_server_is_down_and_never_shows_the_token(cold):
    with cold.pretend_gateway():
        with cold.pretend_mcp():
            cold.ctxedit("setup", "open-webui")
            output = cold.ctxedit("doctor")
        assert f"HTTP MCP server: up at http://127.0.0.1:{cold.mcp_port}/mcp" in output
        assert token(cold) not in output
        assert "HTTP MCP server is not running" in cold.ctxedit("doctor", status=1)
