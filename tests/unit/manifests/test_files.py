import pytest

from fleetup.manifests.files import manifests_from, read_manifests


def config_map(name):
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n"


@pytest.fixture
def read(tmp_path):
    def read(files, *patterns):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        manifests, problems = read_manifests(patterns or list(files), root=tmp_path, where="files")
        return manifests, [str(problem) for problem in problems]

    return read


@pytest.mark.parametrize("patterns", [["m"], ["m/*"], ["m/**"], ["./m/a", "m/*.yml", "m/"]])
def test_files_are_sorted_and_read_once(read, tmp_path, patterns):
    files = {"m/b.yml": config_map("b"), "m/a/a.YAML": config_map("a"), "m/README.md": "hi", "m/.old/c.yaml": "["}
    read(files)
    (tmp_path / "m/loop").symlink_to(tmp_path / "m/a")
    (tmp_path / "m/a/self").symlink_to(tmp_path / "m/a")
    manifests, problems = read({}, *patterns)
    assert ([manifest.where for manifest in manifests], problems) == (["m/a/a.YAML:1", "m/b.yml:1"], [])


def test_a_literal_path_wins_over_a_glob(read, tmp_path):
    manifests, _ = read({"[a].yaml": config_map("literal"), "a.yaml": config_map("glob")}, tmp_path / "[a].yaml")
    assert [(manifest.file, manifest.name) for manifest in manifests] == [("[a].yaml", "literal")]


def test_every_pattern_without_files_is_reported(read):
    files = {"apps/web.yaml": config_map("a"), "docs/a.md": ""}
    manifests, problems = read(files, "apps/wbe.yaml", "docs", "aps/*.yaml", "", "https://example.com/a", "apps")
    assert len(manifests) == 1
    assert problems[0] == 'files[0]: "apps/wbe.yaml" does not exist; did you mean "web.yaml"?'
    assert problems[1].startswith('files[1]: the folder "docs" has no .yaml')
    assert problems[2] == 'files[2]: "aps/*.yaml" matches no manifest file; did you mean "apps"?'
    assert problems[3].startswith("files[3]: this is not a path")
    assert "URL" in problems[4]


LIST = """\
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Service
    metadata: &meta
      name: a
    spec:
      ports:
        - port: 1
        - port: 2
          name: b
  - apiVersion: v1
    kind: SecretList
    items:
      - metadata:
          <<: *meta
"""


def test_lists_are_unwrapped_and_fields_keep_their_lines(read):
    (_, service, secret), problems = read({"a.yaml": config_map("first") + "---\n" + LIST})
    assert problems == []
    assert (str(service), service.line, str(secret), secret.line) == ("Service/a", 9, "Secret/a", 21)
    assert service.where_of(("spec", "ports", 1, "name")) == "a.yaml:17"
    assert service.line_of(("spec", "ports", 1, "absent", "below")) == 16
    assert secret.line_of(("metadata", "name")) == 12


def test_a_kind_may_merely_end_in_list(read):
    [manifest], _ = read({"a.yaml": config_map("a").replace("ConfigMap", "AllowList")})
    assert manifest.kind.name == "AllowList"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (config_map("123"), "4: metadata.name is a number, but must be text; put it in quotes"),
        (config_map("no"), "4: metadata.name is a boolean"),
        (config_map(""), "4: metadata.name is missing"),
        (config_map("a") + "  namespace: 0", "5: metadata.namespace is a number"),
        (config_map("a").replace("name:", "generateName:"), "3: metadata.name is missing; an object is tracked"),
        (config_map("a").replace("apiVersion", "apiversion"), '1: apiVersion is missing; write "apiVersion"'),
        (config_map("a").replace("v1", "a/b/v1"), "1: apiVersion is not"),
        (config_map("a").replace("ConfigMap", "Config Map"), "2: kind is not"),
        (config_map("a") + "size: 9007199254740993", "5: size is an integer beyond 2^53"),
        ("apiVersion: v1\nkind: A\nmetadata: a", "3: metadata is text"),
        ("apiVersion: v1\nkind: List\nitems: a", "3: a List needs"),
        ("kind: Kustomization", "1: this is a Kustomize file"),
        ("replicas: 1", "1: this has no apiVersion"),
        ("- a", "1: this is a list"),
    ],
)
def test_what_is_not_an_object_is_refused(read, text, message):
    manifests, [problem] = read({"a.yaml": text})
    assert manifests == []
    assert problem.startswith(f"a.yaml:{message}")


def test_a_crd_may_bound_a_field_by_the_largest_int64(read):
    crd = config_map("a").replace("ConfigMap", "CustomResourceDefinition")
    manifests, problems = read({"a.yaml": crd + "spec: {openAPIV3Schema: {maximum: 9223372036854775807}}"})
    assert (len(manifests), problems) == (1, [])


class Opaque:
    def _touched(self, *_):
        raise AssertionError("an opaque value was used")

    __bool__ = __eq__ = __iter__ = __getitem__ = __str__ = __deepcopy__ = _touched


def test_opaque_values_are_left_untouched():
    value = Opaque()
    body = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a", "labels": value}, "data": [value]}
    [manifest], problems = manifests_from([body], where="objects")
    assert problems == []
    assert manifest.body["data"][0] is value
    assert manifest.where_of(("data",)) == "objects[0]"


def test_python_objects_are_checked_too():
    good = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}}
    circular = dict(good)
    circular["a"] = circular["b"] = circular
    bodies = [good | {"metadata": {"name": Opaque()}}, good | {"a": float("nan")}, good | {"data": {80: "a"}}, circular]
    manifests, problems = manifests_from(bodies, where="objects")
    assert manifests == []
    assert [problem.where for problem in problems] == [f"objects[{index}]" for index in range(4)]
    for problem, cause in zip(problems, ["plain string", "NaN", "a key of data", "contains itself"], strict=True):
        assert cause in problem.message
