"""Public CRDs and examples with the API server's verdicts, kept beside the repository and not in it."""

import pytest

from support.stacks import REPOSITORY

DATA = REPOSITORY.parent / "shared/data"
PROJECTS = ("gateway-api", "gke", "traefik-containo-us", "traefik-io")
needs_corpus = pytest.mark.skipif(not DATA.is_dir(), reason=f"the public CRDs and examples are not in {DATA}")
