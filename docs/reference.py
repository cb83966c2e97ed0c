"""The generated pages about the Python API and the commands."""

import inspect
import re
from collections.abc import Iterator

import fleetup
from fleetup import testing
from fleetup.cli import app
from fleetup.spec.base import Spec

_NOTE = "<!-- `make generate` writes this page from the source. -->"
_WITH_METHODS = ("Platform", "Graph")
"""The methods of the other classes are for fleetup's own components."""


def commands() -> str:
    # Cyclopts repeats the command's name in a usage line that the command has written itself.
    body = re.sub(r"^(fleetup( \w+ \w+))\2 ", r"\1 ", app.generate_docs(), flags=re.MULTILINE)
    return f"# Commands\n\n{_NOTE}\n\n{body[body.index('## fleetup ') :].rstrip()}\n"


def python_api() -> str:
    return "\n".join(_api_lines()) + "\n"


def _api_lines() -> Iterator[str]:
    public = {name: getattr(fleetup, name) for name in sorted(fleetup.__all__)}
    specs = [name for name, each in public.items() if inspect.isclass(each) and issubclass(each, Spec)]
    yield from ("# Python API", "", _NOTE, "", "[Python](python.md) shows these in use.", "", "## `fleetup`")
    for name in (name for name in public if name not in specs):
        yield from _entry(name, public[name])
    yield from ("", "## Specs", "", "Each takes [its keys in a stack file](configuration.md), in snake_case:", "")
    yield ", ".join(f"`{name}`" for name in specs) + "."
    yield from ("", "## `fleetup.testing`")
    for name in sorted(testing.__all__):
        if inspect.isclass(each := getattr(testing, name)) or inspect.isfunction(each):
            yield from _entry(name, each)


def _entry(name: str, thing: object) -> Iterator[str]:
    yield from ("", f"### `{name}`", "", "```text", _signature(name, thing), "```")
    own_init = vars(thing).get("__init__")
    yield from (line for each in (thing, own_init) if each and each.__doc__ for line in _prose(each))
    if name in _WITH_METHODS:
        yield from _members(name, thing)


def _members(name: str, thing: object) -> Iterator[str]:
    for key, member in vars(thing).items():
        if key.startswith("_"):
            continue
        if isinstance(member, property):
            yield from ("", "```text", f"{name}.{key}", "```", *_prose(member))
        elif inspect.isroutine(member):
            yield from ("", "```text", _signature(f"{name}.{key}", getattr(thing, key)), "```", *_prose(member))


def _prose(thing: object) -> list[str]:
    text = inspect.getdoc(thing) or ""
    return [] if text.startswith(f"{getattr(thing, '__name__', '')}(") else ["", text]


def _signature(name: str, thing: object) -> str:
    """Without annotations, whose text differs from one Python to the next."""
    parameters = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(thing).parameters.values()
        if not each.name.startswith("_") and each.name != "self"
    ]
    text = f"{name}{inspect.Signature(parameters)}"
    return text if len(text) <= 110 else re.sub(r"(.{60,110}?,) ", r"\1\n    ", text)
