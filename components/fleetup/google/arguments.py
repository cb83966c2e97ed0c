"""Provider arguments as plain data, under the camelCase names of the provider's schema and of a stack file."""

import inspect
from typing import Any

Arguments = dict[str, Any]


def present(arguments: Arguments) -> Arguments:
    """Without what is None, at any depth: some of the provider's checks look at presence, not at value."""
    return {
        key: present(value) if isinstance(value, dict) else value
        for key, value in arguments.items()
        if value is not None
    }


def keywords(args_class: type, arguments: Arguments) -> dict[str, Any]:
    """`arguments` for the SDK, which takes camelCase in nested blocks but only snake_case at the top."""
    names = {name.replace("_", ""): name for name in inspect.signature(args_class).parameters}
    return {names[key.lower()]: value for key, value in arguments.items()}
