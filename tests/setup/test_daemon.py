import contextlib
import functools
import http.client
import os
import subprocess
import sys
import time

import pytest

from ctxedit import config
from ctxedit.errors import CtxeditError
from ctxedit.setup import daemon
from tests.setup.world import CTXEDIT, answering, stop, stop_gateway

ENSURE = "from ctxedit.setup import daemon as d; print(d.find_gateway(d.ensure(d.GATEWAY)).pid)"


@contextlib.contextmanager
def mcp_server():
    """Up, as a host holds it. It must say nothing but protocol."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([CTXEDIT, "mcp"], **pipes) as server:
        server.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        server.stdin.flush()
        assert b'"id":1' in server.stdout.readline()
        yield server
        assert server.communicate() == (b"", b"")


def once_up(port, keeper):
    while not (gateway := daemon.find_gateway(port)):
        assert keeper.poll() is None
        time.sleep(0.05)
    return gateway


def eventually(kind, port):
    for _ in range(1200):
        if running := daemon.find(kind, port):
            return running
        time.sleep(0.05)
    pytest.fail(f"Nothing started the {kind.title}.")


def test_many_racing_starts_get_one_gateway_that_outlives_them(cold):
    racers = [
        subprocess.Popen([sys.executable, "-c", ENSURE], stdout=subprocess.PIPE) for _ in range(5)
    ]
    pids = {int(racer.communicate()[0]) for racer in racers}
    assert pids == {daemon.find_gateway(cold.port).pid}
    assert os.getsid(pids.pop()) != os.getsid(0)


def test_a_projects_own_modules_are_not_imported(cold):
    (cold.project / "json.py").write_text("raise SystemExit('hijacked')", encoding="utf-8")
    assert daemon.find_gateway(daemon.ensure(daemon.GATEWAY))


def test_nothing_keeps_it_up_for_a_host_that_is_not_live(cold):
    cold.ctxedit("setup", "cursor")
    assert subprocess.run(daemon.role_command("keep")).returncode == 0
    assert daemon.find_gateway(cold.port) is None


def test_the_mcp_server_brings_it_back_in_mid_session_and_trims_its_log(cold):
    cold.ctxedit("setup", "claude")
    log = cold.state / "gateway.log"
    with mcp_server() as server:
        with log.open("ab") as file:
            file.write(b"A lasting complaint.\n" * 100_000 + b"Its last words.\n")
        stop_gateway(cold.port)
        once_up(cold.port, server)
    assert b"Its last words." in log.read_bytes()
    assert log.stat().st_size < 2**20


def test_the_mcp_server_is_silent_when_it_cannot(cold):
    with cold.pretend_gateway():
        cold.ctxedit("setup", "claude")
    (cold.state / "config.toml").write_text("[", encoding="utf-8")
    with mcp_server() as server:
        assert server.poll() is None


def test_after_an_upgrade_it_is_replaced_once(cold, monkeypatch):
    old = daemon.find_gateway(daemon.ensure(daemon.GATEWAY))
    monkeypatch.setattr(daemon, "_replaced_versions", set())
    monkeypatch.setattr(daemon, "__version__", "0.0.9")
    assert daemon.find_gateway(daemon.ensure(daemon.GATEWAY)) == old

    monkeypatch.setattr(daemon, "__version__", "99.0.0")
    new = daemon.find_gateway(daemon.ensure(daemon.GATEWAY))
    assert new.pid != old.pid
    assert daemon.find_gateway(daemon.ensure(daemon.GATEWAY)) == new


@pytest.mark.parametrize(("busy", "is_ours"), [(True, True), (False, False)])
def test_an_older_one_stays_while_it_is_busy_or_the_users_own(cold, busy, is_ours):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        (cold.state / "gateway.pid").write_bytes(b"%d" % (process.pid + (not is_ours)))
        health = {"service": "ctxedit", "home": str(cold.state), "pid": process.pid}
        with answering(cold.port, health | {"version": "0.0.1", "busy": busy}):
            assert daemon.ensure(daemon.GATEWAY) == cold.port
        process.communicate(b"\n")
    assert process.returncode == 0


def test_an_interpreter_that_is_missing_is_an_error_that_the_service_outlives(cold, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(cold.root / "python"))
    with pytest.raises(CtxeditError, match="did not start: cannot run"):
        daemon.ensure(daemon.GATEWAY)


def test_the_service_brings_it_back_and_ends_with_the_last_undo(cold):
    cold.ctxedit("setup", "claude")
    stop_gateway(cold.port)
    with subprocess.Popen(daemon.role_command("keep"), env={}) as keeper:
        try:
            once_up(cold.port, keeper)
            cold.ctxedit("setup", "claude", "--undo")
            assert keeper.wait() == 0
        finally:
            keeper.kill()


def test_with_only_an_http_host_each_server_brings_the_other_back(cold):
    output = cold.ctxedit("setup", "open-webui", CTXEDIT_MCP_TOKEN="of-this-shell")
    token = (cold.state / "mcp-token").read_text(encoding="utf-8").strip()
    assert f"with the key {token}" in output
    for kind, port in ((daemon.GATEWAY, cold.port), (daemon.MCP, cold.mcp_port)):
        old = daemon.find(kind, port)
        stop(kind, port)
        assert eventually(kind, port).pid != old.pid

    def status(given):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", cold.mcp_port)) as server:
            server.request("POST", "/mcp", "{}", {"Authorization": f"Bearer {given}"})
            return server.getresponse().status

    assert status("of-this-shell") == 401
    assert status(token) != 401


def test_the_service_brings_both_servers_up(cold):
    with cold.pretend_gateway(), cold.pretend_mcp():
        cold.ctxedit("setup", "librechat")
    with subprocess.Popen(daemon.role_command("keep"), env={}) as keeper:
        try:
            eventually(daemon.MCP, cold.mcp_port)
            assert daemon.find_gateway(cold.port)
            cold.ctxedit("setup", "librechat", "--undo")
            assert keeper.wait() == 0
            assert "HTTP MCP server: up at" in cold.ctxedit("doctor")
        finally:
            keeper.kill()


def test_it_is_replaced_when_the_addresses_to_listen_on_change(cold):
    first = daemon.find_gateway(daemon.ensure(daemon.GATEWAY))
    cold.configure('listen = ["127.0.0.2"]')
    second = daemon.find_gateway(daemon.ensure(daemon.GATEWAY))
    assert (second.pid != first.pid, second.listen) == (True, ("127.0.0.2",))
    assert daemon.find_gateway(daemon.ensure(daemon.GATEWAY)) == second
    assert "listen on 127.0.0.2" in cold.ctxedit("doctor")
    cold.configure()
    assert daemon.find_gateway(daemon.ensure(daemon.GATEWAY)).listen == ()


def test_it_moves_off_a_default_port_that_another_state_folder_has(cold, monkeypatch):
    taken = cold.port
    (cold.state / "config.toml").unlink()
    monkeypatch.setattr(config, "Config", functools.partial(config.Config, port=taken))
    with answering(taken, {"service": "ctxedit", "home": str(cold.home), "pid": 0, "version": ""}):
        cold.port = daemon.ensure(daemon.GATEWAY)
    assert cold.port != taken
    assert config.load(config.config_path()).port == cold.port
    assert daemon.find_gateway(cold.port)


def test_a_gateway_that_dies_at_start_has_its_last_words_shown(cold, monkeypatch):
    (cold.root / "aiohttp.py").write_text("raise SystemExit('a broken install')", encoding="utf-8")
    monkeypatch.setenv("PYTHONPATH", str(cold.root))
    with pytest.raises(CtxeditError, match="did not start: a broken install"):
        daemon.ensure(daemon.GATEWAY)
