"""Where the CRDs that objects are checked against come from."""

import os
import re
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import Field, GetPydanticSchema, field_validator, model_validator
from pydantic_core import core_schema

from fleetup.spec.base import Spec


class CrdSpec(Spec):
    path: str | None = Field(default=None, min_length=1)
    """A file, folder or glob."""
    url: str | None = None
    """An https URL. What it gives is cached."""
    sha256: str | None = None
    """The SHA-256 that the content of `url` must have."""
    inline: str | None = Field(default=None, min_length=1)
    """YAML text."""

    @field_validator("url")
    @classmethod
    def _is_https(cls, url: str | None) -> str | None:
        if url is not None and not url.startswith("https://"):
            raise ValueError("must start with https://; or download the file and name its path")
        return url

    @field_validator("sha256")
    @classmethod
    def _is_digest(cls, digest: str | None) -> str | None:
        if digest is not None and not re.fullmatch(r"[0-9a-fA-F]{64}", digest):
            raise ValueError("must be 64 hexadecimal digits, as `sha256sum` prints them")
        return digest and digest.lower()

    @model_validator(mode="after")
    def _is_one_source(self) -> Self:
        if [self.path, self.url, self.inline].count(None) != 2:
            raise ValueError("must have exactly one of path, url and inline; give each source an item of its own")
        if self.sha256 and not self.url:
            raise ValueError("has a sha256, which goes only with a url; remove it")
        return self


def _as_mapping(source: object) -> object:
    if isinstance(source, CrdSpec | Mapping):
        return source
    if isinstance(source, os.PathLike):
        return {"path": os.fspath(source)}
    if not isinstance(source, str) or not source.strip():
        raise ValueError("must be a path, an https URL, {url: ..., sha256: ...} or {inline: ...}")
    if "\n" in source.strip() or re.match(r'\s*\{\s*"?\w+"?\s*:', source):
        return {"inline": source}
    if "://" not in source:
        return {"path": source}
    if not source.startswith("https://"):
        raise ValueError("must start with https://; or download the file and name its path")
    return {"url": source}


def crd_spec(source: object) -> CrdSpec:
    """Any form of source as a `CrdSpec`. Raises `pydantic.ValidationError` or `ValueError`."""
    return CrdSpec.model_validate(_as_mapping(source))


def _one_schema(_: Any, handler: Any) -> core_schema.CoreSchema:
    # A union would report each mistake once for every member, under a path that names the member.
    spec = handler.generate_schema(CrdSpec)
    written = core_schema.union_schema([core_schema.str_schema(), spec])
    return core_schema.no_info_before_validator_function(_as_mapping, spec, json_schema_input_schema=written)


CrdSource = Annotated[CrdSpec | str | os.PathLike[str] | Mapping[str, str], GetPydanticSchema(_one_schema)]
"""A path, an https URL, YAML text, or a `CrdSpec` or its fields. In a parsed spec it is always a `CrdSpec`."""
