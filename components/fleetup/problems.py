"""Mistakes in a user's input, as data, so that all of them can be reported at once."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Problem:
    where: str
    """A config path such as `fleetup:clusters.east.mode`, or `FILE:LINE`."""
    message: str
    """What is wrong, and the remedy."""

    def __str__(self) -> str:
        # Names come from users' files: a control character must not reach their terminal.
        text = f"{self.where}: {self.message}"
        return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


class InvalidInput(Exception):
    """Every mistake found in one pass."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(dict.fromkeys(problems))
        count = f"{len(self.problems)} problem{'' if len(self.problems) == 1 else 's'}"
        super().__init__("\n  ".join([f"{count}:", *map(str, self.problems)]))


def refuse(problems: Iterable[Problem]) -> None:
    """Raise `InvalidInput` if there is any problem."""
    if found := list(problems):
        raise InvalidInput(found)


def suggest(word: str, choices: Iterable[str], what: str = "choices") -> str:
    """The remedy for a name that is not among `choices`: the nearest one, or else all of them."""
    by_folded = {choice.lower(): choice for choice in sorted(choices)}
    if close := difflib.get_close_matches(word.lower(), by_folded, n=1, cutoff=0.7):
        return f'did you mean "{by_folded[close[0]]}"?'
    return f"the {what} are: {', '.join(by_folded.values())}" if by_folded else f"there are no {what}"
