"""Explains a YAML syntax error. The text itself is never shown, because the broken line may hold a secret."""

import re

from yaml import MarkedYAMLError

_QUOTE = "put the whole value in quotes"

_BY_LINE = (
    (r"^[ -]*\t", "a tab is used to indent; YAML allows only spaces there"),
    (r"^(<{7}|={7}|>{7})", "this is a merge conflict marker; resolve the conflict"),
    (r"^```", "this is a Markdown code fence; remove the line"),
    (r"^ *[\u00a0\u2000-\u200b\u3000]", "a non-breaking or other special space is used to indent; use plain spaces"),
    (r"^ +\.\.\. *$", '"..." stands for something left out; fill it in, or remove the line'),
    (r"^ +--- *$|^-{4,} *$|^-- *$", 'a document separator is exactly "---", at the start of its line'),
    (r"^[^\"'#]*(\{\{|\{%)", 'this looks like an unquoted "{{ }}" template; render it first, or put it in quotes'),
)
# These read as text that runs on, so the parser may stumble only on a later line.
_BY_EARLIER_LINE = (
    (r"(^|[,{\[])\s*(//|/\*)", 'neither YAML nor JSON has "//" or "/*" comments; remove it'),
    (r"^[^:#]*:[\u00a0\u2000-\u200b\u3000]", "the space after the colon is a non-breaking or special one; retype it"),
    (r"^ *[\w./-]+:[^\s:]+$", 'the colon needs a space after it; write "key: value"'),
)
_BY_PROBLEM = {
    "cannot start any token": f"a value cannot start with @, ` or %; {_QUOTE}",
    "mapping values are not allowed": (
        f'unexpected ": "; check the indentation and the colon on the line above, or if it is in a value, {_QUOTE}'
    ),
    "could not find expected ':'": 'this line is not "key: value"; add the colon and a space, or indent the line',
    "escape": "a backslash in double quotes starts an escape, and this one is not valid; use single quotes",
    "hexdecimal": "a backslash in double quotes starts an escape, and this one is not valid; use single quotes",
    "expected key": f"this does not line up with the keys above it; check the indentation, or {_QUOTE}",
    "expected '-'": "this does not line up with the list items above it; check the indentation",
    "expected ',' or": f"a comma or a closing bracket is missing; add it, or if this is text, {_QUOTE}",
    "<document start>": 'the document has ended before this line; check the indentation, or put "---" before it',
    "alphabetic or numeric": f'"*" and "&" start an alias and an anchor; if this is text, {_QUOTE}',
    "tab character": "a tab is used to indent; YAML allows only spaces there",
}


def explain(error: MarkedYAMLError, text: str) -> tuple[int, str]:
    """The line of the mistake in `text`, from zero, and its cause with a remedy."""
    # libyaml's messages are fixed strings, with nothing of the input in them.
    problem = error.problem or "unreadable"
    lines = text.removesuffix("\n").split("\n")
    line = error.problem_mark.line if error.problem_mark else 0
    opened = error.context_mark.line if error.context_mark else line
    if error.context == "while scanning a quoted scalar" and "unexpected" in problem:
        return opened, "broken YAML: the quote that opens here is never closed; close it"
    if error.context == "while scanning a simple key" or line >= len(lines):
        line = min(opened, len(lines) - 1)
    for pattern, cause in _BY_LINE:
        if re.search(pattern, lines[line]):
            return line, f"broken YAML: {cause}"
    for suspect in (line, max(line - 1, 0), 0):
        for pattern, cause in _BY_EARLIER_LINE:
            if re.search(pattern, lines[suspect]):
                return suspect, f"broken YAML: {cause}"
    fallback = f"{problem}; check the indentation and the quotes"
    return line, "broken YAML: " + next((cause for part, cause in _BY_PROBLEM.items() if part in problem), fallback)
