import pytest

from tests.setup.world import snapshot

PATCHES = ".dsh/cordis.patch.yml"
OURS = '- insert: [{"id": "ctxedit", "name": "ctxedit-dsh"}] # ctxedit'


def test_the_pi_extension_takes_the_place_of_the_server_and_the_base_urls(world):
    before = snapshot(world.home)
    world.ctxedit("setup", "pi")
    assert "Effect: native" in world.ctxedit("setup", "pi", "--native")
    assert not (world.home / ".pi/agent/mcp.json").exists()
    assert not (world.home / ".pi/agent/models.json").exists()
    assert world.get(".pi/agent/extensions/ctxedit/wiring.json", "args") == ["bridge"]
    assert "nothing to change" in world.ctxedit("setup", "pi")
    assert "pi: native" in world.ctxedit("doctor")

    assert "Effect: live" in world.ctxedit("setup", "pi", "--no-native")
    assert not list(world.home.rglob("*.js"))
    world.ctxedit("setup", "pi", "--undo")
    assert snapshot(world.home) == before


def test_doctor_sees_an_adapter_that_is_out_of_date(world):
    world.ctxedit("setup", "dsh")
    world.write(".dsh/node_modules/ctxedit-dsh/index.js", "// an older one")
    assert "out of date" in world.ctxedit("doctor", status=1)
    world.ctxedit("setup", "dsh")
    assert "dsh: native" in world.ctxedit("doctor")


def test_an_older_skill_does_not_count_against_the_adapter(world):
    world.ctxedit("setup", "pi", "--native")
    world.write(".pi/agent/skills/ctxedit/SKILL.md", "An older one.")
    report = world.ctxedit("doctor")
    assert "pi: native" in report
    assert "SKILL.md is missing or out of date" in report


def test_a_host_with_no_adapter_says_so(world):
    assert "Leave out --native" in world.ctxedit("setup", "codex", "--native", status=1)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# Mine\n[]\n", f"# Mine\n\n{OURS}\n"),
        ("\ufeff- id: a\r\n  mode: !!js x", f"\ufeff- id: a\r\n  mode: !!js x\r\n{OURS}\r\n"),
        ("---\n  - id: a\n", f"---\n  - id: a\n  {OURS}\n"),
    ],
)
def test_the_users_own_patches_stay(world, before, after):
    path = world.write(PATCHES, before)
    world.ctxedit("setup", "dsh")
    assert path.read_bytes() == after.encode()
    world.ctxedit("setup", "dsh", "--undo")
    assert path.read_bytes() == before.encode()


def test_undo_leaves_a_list_that_dsh_can_start_with(world):
    world.ctxedit("setup", "dsh")
    path = world.write(PATCHES, f"# Added later\n{OURS}\n")
    world.ctxedit("setup", "dsh", "--undo")
    assert path.read_bytes() == b"# Added later\n[]\n"


@pytest.mark.parametrize("text", ["# Mine\n[{id: a}]\n", "- id: a\n...\n", "\nid: a\n"])
def test_patches_that_a_line_cannot_be_added_to_are_left_alone(world, text):
    world.write(PATCHES, text)
    before = snapshot(world.home)
    assert "line 2" in world.ctxedit("setup", "dsh", status=1)
    assert snapshot(world.home) == before
