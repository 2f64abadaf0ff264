"""Reading a host's command line."""

from typing import NamedTuple


class Option(NamedTuple):
    value: str
    start: int
    end: int


def flags(args: list[str]) -> list[str]:
    """The arguments before `--`, after which nothing is an option."""
    return args[: args.index("--")] if "--" in args else args


def options(args: list[str], *names: str) -> list[Option]:
    """Each use of an option, as `--name value`, `--name=value` or `-nvalue`."""
    words, found = flags(args), []
    joined = [f"{name}=" for name in names] + [name for name in names if len(name) == 2]
    for index, word in enumerate(words):
        if word in names:
            found += [Option(value, index, index + 2) for value in words[index + 1 : index + 2]]
        elif prefix := next((prefix for prefix in joined if word.startswith(prefix)), None):
            found.append(Option(word.removeprefix(prefix), index, index + 1))
    return found
