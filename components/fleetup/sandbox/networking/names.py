"""The names that Google's controllers give to backend services."""

import hashlib

_ROOM = 38


def neg_backend(uid: str, namespace: str, service: str, port: int, *, regional_external: bool = False) -> str:
    fields, marker = [namespace, service, str(port)], "e-" if regional_external else ""
    suffix = digest(";".join([uid[:8], *fields]), 8)
    return f"k8s1-{uid[:8]}-{marker}{'-'.join(_trimmed(fields, _ROOM - len(marker)))}-{suffix}"


def node_port_backend(uid: str, node_port: int) -> str:
    return f"k8s-be-{node_port}--{uid}"


def multi_cluster(project: str, *fields: object) -> str:
    """Google does not say how it shortens a long name. This cuts the end, to Compute's limit."""
    return "-".join(["mci", digest(project, 6), *map(str, fields)])[:63].rstrip("-")


def digest(text: str, length: int) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def _trimmed(fields: list[str], room: int) -> list[str]:
    total = sum(map(len, fields))
    if total <= room:
        return fields
    lengths = [len(text) - len(text) * (total - room) // total - 1 for text in fields]
    spare = room - sum(lengths)
    return [text[: lengths[index] + (index < spare)] for index, text in enumerate(fields)]
