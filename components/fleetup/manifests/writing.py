"""Writes YAML that kubectl, and the reader here, read back as the same data."""

import yaml

from fleetup.manifests import scalars


class _Dumper(yaml.CSafeDumper):
    pass


def _text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    # PyYAML would leave `y` and `1e3` bare, as they are text to it.
    style = "|" if "\n" in text else None if isinstance(scalars.plain(text), str) else '"'
    return dumper.represent_scalar(f"{scalars.CORE_TAG}str", text, style)


_Dumper.add_representer(str, _text)


def to_yaml(data: object) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)
