"""The public surface as flat facts. `python -m tests.release.surface` writes the snapshot.

Help texts and descriptions are left out: they may be reworded at any time.
"""

import json
from ast import literal_eval
from dataclasses import fields
from pathlib import Path

import click

from ctxedit import config
from ctxedit.cli import main
from ctxedit.core.prices import Price
from ctxedit.dialects import DIALECTS
from ctxedit.mcp import definitions
from ctxedit.service import results
from ctxedit.service.tools import arguments

SNAPSHOT = Path(__file__).with_name("surface.json")
# These have no table in the source, so test_surface.py tries each of them.
OWN_ROUTES = {"GET /_ctxedit/health": 200, "POST /_ctxedit/flush": 204}
FREE_SECTIONS = {
    "upstreams": '"https://llm.example.com"',
    "windows": "200000",
    "prices": "{ input = 3, output = 15 }",
}


def current():
    facts = [*tools(), *tool_results(), *commands(main, "ctxedit"), *routes(), *settings()]
    return dict(sorted(facts))


def pinned():
    return json.loads(SNAPSHOT.read_bytes())


def broken(old, new):
    return [
        f"{name}: was {value!r}, is {new[name]!r}" if name in new else f"{name}: removed"
        for name, value in old.items()
        if new.get(name) != value and not _is_loosened(value, new.get(name, ""))
    ]


def _is_loosened(old, new):
    """A tool's argument that was required may become optional."""
    (kind, _, needed), (now, _, left) = (fact.partition(", requires ") for fact in (old, new))
    if needed:
        return kind == now and set(literal_eval(left or "[0]")) <= set(literal_eval(needed))
    return "default" not in old and new.startswith(f"{old}, default ")


def tools():
    defaults = {tool.value: model.model_fields for tool, model in arguments.BY_TOOL.items()}
    for tool in definitions.tools():
        schema = tool.input_schema
        # With the tool, since a new required argument breaks every caller.
        access = "reads" if tool.annotations.read_only_hint else "writes"
        yield f"tool {tool.name}", f"{access}, requires {sorted(schema.get('required', []))}"
        for name, field in schema["properties"].items():
            declared = defaults[tool.name][name]
            default = "" if declared.is_required() else f", default {declared.default!r}"
            yield f"tool {tool.name} {name}", field["type"] + default
            yield from _choices(f"tool {tool.name} {name}", field.get("enum", []))
        for name in tool.output_schema["required"]:
            yield f"tool {tool.name} returns {name}", tool.output_schema["properties"][name]["type"]
    for template in definitions.resource_templates():
        yield f"resource {template.uri_template}", template.mime_type


def tool_results():
    # The picture travels in `_meta`, between the server and its own view.
    yield from (
        (f"result {f.name}", "field") for f in fields(results.Result) if f.name != "picture"
    )
    yield from ((f"result hits {field.name}", "field") for field in fields(results.Hit))
    for kind in (results.Status, results.Effect, results.Reason):
        yield from _choices(f"result {kind.__name__.lower()}", kind)


def commands(command, path):
    """Hidden ones too: adapters that are already installed call them."""
    context = click.Context(command)
    required = [parameter.opts[0] for parameter in command.params if parameter.required]
    yield f"command {path}", f"requires {required}"
    positional = [
        parameter for parameter in command.params if isinstance(parameter, click.Argument)
    ]
    for parameter in command.params:
        spellings = [*parameter.opts, *parameter.secondary_opts]
        for name in (
            [f"#{positional.index(parameter) + 1}"] if parameter in positional else spellings
        ):
            yield f"command {path} {name}", _takes(parameter)
            yield from _choices(f"command {path} {name}", getattr(parameter.type, "choices", []))
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), f"{path} {name}")


def routes():
    yield from ((f"route {route}", f"answers {status}") for route, status in OWN_ROUTES.items())
    for dialect in DIALECTS.values():
        for ending, purpose in dialect.routes.items():
            yield f"route *{ending}", f"{dialect.name}, {purpose.name.lower()}"
    yield from ((f"upstream {name}", url) for name, url in config.BUILT_IN_UPSTREAMS.items())


def settings():
    for section, keys in config._SETTINGS.items():
        for key, (kind, _) in keys.items():
            name = f"{section}_{key}" if section in config._PREFIXED else key
            default = getattr(config.Config(), name)
            yield f"config [{section}] {key}", f"{kind.__name__}, default {default!r}"
    yield from ((f"config [{name}] *", f"like {value}") for name, value in FREE_SECTIONS.items())
    yield from ((f"config [prices] * {rate}", "number") for rate in Price.__struct_fields__)


def _takes(parameter):
    if getattr(parameter, "is_flag", False):
        return "flag"
    repeats = ", repeatable" if parameter.multiple or parameter.nargs == -1 else ""
    has_default = isinstance(parameter.default, str | int | float)
    return parameter.type.name + repeats + (f", default {parameter.default!r}" * has_default)


def _choices(name, values):
    """One fact each, so that one more is an addition."""
    return [(f"{name} = {value}", "choice") for value in values]


if __name__ == "__main__":
    old, facts = pinned(), current()
    for line in broken(old, facts):
        print(f"Breaks compatibility: {line}")
    # The stricter line stays, since it is all that earlier callers rely on.
    facts |= {name: old[name] for name in old if _is_loosened(old[name], facts.get(name, ""))}
    SNAPSHOT.write_text(json.dumps(facts, indent=2) + "\n", encoding="utf-8", newline="\n")
