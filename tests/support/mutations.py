"""Seeded slips in an object: the kind of change that a hand or a template makes."""

import copy

_VALUES = (None, True, False, 0, 1, -1, 7, 1.5, 2.0, 65536, 2**31, 2**53, "", "x", "1", "A b", "a" * 300, [], {})
_CHARACTERS = "0019afzAZ.-_/:@ %+=#?[]é\n"


def mutated(body, random, within=()):
    """A copy of `body` with one change at or below the path `within`, and the same apiVersion and kind."""
    body = holder = copy.deepcopy(body)
    for step in within[:-1]:
        holder = holder[step]
    keys = within[-1:] or [key for key in body if key not in ("apiVersion", "kind")]
    places = [place for key in keys for place in _places(holder, key)]
    holder, key = random.choice(places)
    value, roll = holder[key], random.random()
    if roll < 0.1:
        del holder[key]
    elif roll < 0.25:
        holder[key] = copy.deepcopy(random.choice(_VALUES))
    elif roll < 0.3:
        other, its_key = random.choice(places)
        holder[key] = copy.deepcopy(other[its_key])
    elif roll < 0.35 and isinstance(holder, dict):
        holder[_retyped(key, random)] = holder.pop(key)
    elif isinstance(value, str):
        holder[key] = _retyped(value, random)
    elif isinstance(value, list) and value:
        value += copy.deepcopy(random.choices(value, k=random.choice((1, 1, 1, 20))))
    elif isinstance(value, dict):
        value[random.choice(("x", "name", "metadata"))] = copy.deepcopy(random.choice(_VALUES))
    elif isinstance(value, int | float) and not isinstance(value, bool):
        holder[key] = random.choice((value + 1, value - 1, -value, value * 2, value / 2, str(value)))
    else:
        holder[key] = copy.deepcopy(random.choice(_VALUES))
    return body


def _places(holder, key):
    yield holder, key
    value = holder[key]
    for inner in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield from _places(value, inner)


def _retyped(text, random):
    at = random.randrange(len(text) + 1)
    new = random.choice(("", random.choice(_CHARACTERS), random.choice(text or "a")))
    return text[:at] + new + text[at + random.choice((0, 1, 1, len(text))) :]
