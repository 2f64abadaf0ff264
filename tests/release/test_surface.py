import aiohttp
import click
import pytest

from ctxedit import config
from tests.release import surface

UPDATE = "python -m tests.release.surface"


def test_nothing_public_is_removed_or_changed():
    if broken := surface.broken(surface.pinned(), surface.current()):
        promise = (
            "People's prompts, scripts, host settings and config.toml rely on the tools, commands,"
            " routes and config keys of a release, so an upgrade must not break them. Keep the old"
            " form working beside the new one. If it was never released, or this is a breaking"
            f" release (docs/releasing.md), run: {UPDATE}"
        )
        pytest.fail("\n".join([*broken, "", promise]), pytrace=False)


def test_everything_public_is_in_the_snapshot():
    if added := sorted(surface.current().keys() - surface.pinned().keys()):
        advice = f"These are new. Once released they must stay. To pin them, run: {UPDATE}"
        pytest.fail("\n".join([*added, "", advice]), pytrace=False)


@pytest.mark.parametrize(
    ("port", "more", "breaks"),
    [
        (click.Option(["--port", "-p"], default=1), [click.Option(["--host"])], False),
        (click.Option(["--port"], default=1), [click.Option(["--host"], required=True)], True),
        (click.Option(["--listen"], default=1), [], True),
        (click.Option(["--port"], default=2), [], True),
        (click.Option(["--port"], is_flag=True), [], True),
    ],
)
def test_only_what_breaks_a_caller_counts_as_a_change(port, more, breaks):
    def facts(*parameters):
        return dict(surface.commands(click.Command("serve", params=list(parameters)), "serve"))

    released = facts(click.Option(["--port"], default=1))
    assert bool(surface.broken(released, facts(port, *more))) == breaks


def test_a_tool_may_come_to_require_less_but_not_more():
    one, both = ({"tool": f"writes, requires {names}"} for names in (["a"], ["a", "b"]))
    assert (surface.broken(both, one), len(surface.broken(one, both))) == ([], 1)


async def test_the_gateways_own_routes_answer(world):
    for route, status in surface.OWN_ROUTES.items():
        method, path = route.split()
        async with aiohttp.request(method, world.gateway + path) as response:
            assert response.status == status


@pytest.mark.parametrize(("section", "value"), surface.FREE_SECTIONS.items())
def test_the_sections_with_free_keys_are_read(section, value, tmp_path):
    (tmp_path / "config.toml").write_text(f"[{section}]\nmine = {value}", encoding="utf-8")
    assert "mine" in getattr(config.load(tmp_path / "config.toml"), section)
