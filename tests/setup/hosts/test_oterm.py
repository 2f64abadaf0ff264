import json

from ctxedit.setup import daemon
from tests.setup.world import CTXEDIT, SECRET

CONFIG = ".local/share/oterm/config.json"
OWN = {
    "theme": "nord",
    "openaiCompatible": {
        "work": {"base_url": "https://llm.test/v1", "api_key": SECRET},
        "locked": {"base_url": "https://me:pw@llm.test/v1"},
        "unfinished": None,
    },
}


def test_each_endpoint_is_routed_and_the_file_stays_plain_json(world):
    path = world.write(CONFIG, json.dumps(OWN))
    output = world.ctxedit("setup", "oterm")
    saved = json.loads(path.read_bytes())
    assert saved["mcpServers"]["ctxedit"]["command"] == CTXEDIT
    assert world.leads_to(saved["openaiCompatible"]["work"]["base_url"]) == "https://llm.test/v1"
    assert "Effect: live" in output
    assert "locked stays direct" in output
    assert "Ollama stays direct" in output


def test_ollama_is_live_once_the_shell_names_the_gateway(world):
    assert f"fix: set OLLAMA_URL={world.gateway}/ollama " in world.ctxedit("setup", "oterm")
    assert daemon.GATEWAY.is_relied_on()
    assert "oterm: soft" in world.ctxedit("doctor")
    assert "gateway to ollama" in world.ctxedit("doctor", OLLAMA_URL=f"{world.gateway}/ollama")


def test_an_ollama_elsewhere_becomes_an_upstream(world):
    output = world.ctxedit("setup", "oterm", OLLAMA_HOST="box.test:11434")
    route = output.partition("OLLAMA_URL=")[2].split()[0]
    assert world.leads_to(route) == "http://box.test:11434"


def test_undo_works_after_oterm_has_saved_a_theme(world):
    path = world.write(CONFIG, OWN)
    world.ctxedit("setup", "oterm")
    world.write(CONFIG, json.dumps(json.loads(path.read_bytes()) | {"theme": "dracula"}))
    world.ctxedit("setup", "oterm", "--undo")
    assert json.loads(path.read_bytes()) == OWN | {"theme": "dracula"}


def test_doctor_sees_that_a_running_oterm_has_saved_over_the_setup(world):
    world.write(CONFIG, OWN)
    world.ctxedit("setup", "oterm")
    world.write(CONFIG, OWN | {"theme": "dracula"})
    assert "fix: ctxedit setup oterm" in world.ctxedit("doctor", status=1)
