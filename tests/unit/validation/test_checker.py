"""Verdicts and their wording. The integration tests compare verdicts with a real API server's."""

import pytest

from fleetup.manifests.files import manifests_from
from fleetup.validation.files import check_files
from support.probes import COUNT, PROBES, TEXT, array, keyed, probe, probe_crd, record, ruled, unique
from support.stacks import crd, multi_cluster_service, obj

LATER = object()
REDIRECT = record(redirect=record("scheme", scheme={**TEXT, "enum": ["http", "https"]}, port=COUNT), name=TEXT)


def check(*bodies, crds=()):
    (objects, problems), (known, more) = manifests_from(bodies, where="o"), manifests_from(crds, where="c")
    assert problems + more == []
    return check_files(objects, known)


def widget(spec, version="v1", **fields):
    return obj(f"example.com/{version}", "Widget", "a", spec=spec, **fields)


def errors(schema, spec):
    findings = check(widget(spec), crds=[crd("Widget", "example.com", spec=schema)])
    return [problem.message.removeprefix("Widget/a: ") for problem in findings.problems]


def test_each_probe_accepts_its_valid_value_with_every_rule_evaluated():
    findings = check(*(probe(index, values[1]) for index, values in enumerate(PROBES)), crds=[probe_crd()])
    assert (findings.problems, findings.warnings) == ([], [])
    assert {verdict.status for verdict in findings.verdicts} == {"valid"}


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"redirect": {"scheme": "http", "prot": 1}}, 'spec.redirect.prot: unknown field; did you mean "port"?'),
        ({"scheme": "http"}, "spec.scheme: unknown field; indent it under redirect, or remove it"),
        ({"zzz": 1}, "spec.zzz: unknown field; the fields here are: name, redirect"),
        ({"redirect": {"scheme": None}}, "spec.redirect.scheme: is required; add it"),
        ({"redirect": {"scheme": "HTTPS"}}, 'spec.redirect.scheme: must be one of: http, https; did you mean "https"?'),
        ({"redirect": {"scheme": "http", "port": "1"}}, "must be a whole number, but is text; write it without quotes"),
        ({"name": True}, "but is a boolean, as bare y, n, yes, no, on and off are in YAML; put it in quotes"),
        ({"name": {"a": 1}}, "spec.name: must be text, but is a mapping"),
    ],
)
def test_one_mistake_gives_one_error_with_a_remedy(spec, expected):
    (error,) = errors(REDIRECT, spec)
    assert error.endswith(expected)


def test_a_map_key_of_digits_keeps_its_spelling():
    schema = {"type": "object", "additionalProperties": TEXT}
    assert [error.partition(":")[0] for error in errors(schema, {"007": 1, "80": 1})] == ["spec.007", "spec.80"]
    assert len(errors({"type": "object", "additionalProperties": schema}, {"": {"a": 1, "": 2}})) == 2


def test_no_message_quotes_a_value():
    fields = {"a": {**TEXT, "pattern": "^x"}, "b": {**TEXT, "enum": ["x"]}, "c": COUNT, "d": {**TEXT, "format": "uri"}}
    found = errors(record(**fields), dict.fromkeys(fields, "hunter2"))
    found += errors(ruled(record(a=TEXT), "{'x': true}[self.a] && int(self.a) > 0"), {"a": "hunter2"})
    assert len(found) == 5
    assert "hunter2" not in str(found)


def test_unknown_values_are_skipped_and_the_rest_is_checked():
    assert errors(REDIRECT, {"redirect": {"scheme": LATER, "port": LATER}, "name": LATER}) == []
    assert errors(REDIRECT, LATER) == []
    assert len(errors(REDIRECT, {"redirect": {"scheme": LATER, "port": "x"}})) == 1
    assert errors(record(a=unique(TEXT)), {"a": [LATER, LATER]}) == []
    ports = record(a=keyed(record("port", port=COUNT, name=TEXT), "port"))
    assert errors(ports, {"a": [{"port": LATER}, {"port": LATER}]}) == []
    assert len(errors(ports, {"a": [{"port": 1, "name": LATER}, {"port": 1}]})) == 1
    assert errors({**record(a=TEXT), "oneOf": [record(a={"enum": ["x"]})]}, {"a": LATER}) == []


@pytest.mark.parametrize(
    ("rule", "rejects"),
    [
        ("self.items.all(i, i.host == 'x')", False),
        ("self.items.all(i, i == self.other)", False),
        ("self.items[0] == self.other", False),
        ("self.items.all(i, i.port > 1)", True),
        ("has(self.items) && size(self.items) > 1", True),
    ],
)
def test_a_rule_is_skipped_only_if_it_may_read_an_unknown_value(rule, rejects):
    item = record(host=TEXT, port=COUNT)
    spec = {"items": [{"host": LATER, "port": 1}], "other": {"host": "x", "port": 1}}
    assert bool(errors(ruled(record(items=array(item), other=item), rule), spec)) == rejects


def test_a_rule_gives_its_message_at_its_field_and_rejects_when_it_fails_at_run_time():
    schema = ruled(record(a=COUNT), "self.a < 5", fieldPath=".a", messageExpression="'must be under ' + string(5)")
    assert errors(schema, {"a": 5}) == ["spec.a: must be under 5"]
    assert errors(schema, {}) == ["spec.a: must be under 5 (the rule cannot be evaluated: a is not set)"]


@pytest.mark.parametrize(
    ("schema", "spec"),
    [
        (ruled(record(), "self.fromTheFuture()"), {}),
        (ruled(record(), "self.a =="), {}),
        (ruled(record(a={"type": "array", "items": COUNT}), "self.a.all(x, self.a.all(y, y > 0))"), {"a": [1] * 150}),
        (ruled(record(a=unique(TEXT)), "self.a == ['x', 'y']"), {"a": ["y", "x"]}),
    ],
)
def test_a_rule_beyond_us_is_reported_once_and_never_rejects(schema, spec):
    findings = check(widget(spec), widget(spec), crds=[crd("Widget", "example.com", spec=schema)])
    assert findings.problems == []
    assert ["is unevaluated" in warning.message for warning in findings.warnings] == [True]


@pytest.mark.parametrize("schema", [{"type": "text"}, {"properties": []}, {**TEXT, "pattern": "(?=a)"}])
def test_a_broken_schema_leaves_its_objects_unchecked(schema):
    findings = check(widget({}), crds=[crd("Widget", "example.com", spec=schema)])
    assert findings.verdicts[0].status == "unchecked"
    assert "its CRD in c[0] cannot be used" in findings.warnings[0].message


def test_an_unserved_version_lists_the_served_ones():
    definition = crd("Widget", "example.com", versions=("v1", "v2", "v3"))
    definition["spec"]["versions"][2]["served"] = False
    (problem,) = check(widget({}, "v3"), crds=[definition]).problems
    assert "apiVersion: v3 is not served; the served versions are: v1, v2" in problem.message


def test_a_kind_in_the_wrong_group_is_an_error_only_if_the_groups_are_related():
    crds = [crd("Middleware", "traefik.io"), crd("Gateway", "gateway.networking.k8s.io")]
    findings = check(
        obj("traefik.containo.us/v1alpha1", "Middleware", "a"),
        obj("net.gke.io/v1", "MultiClusterService", "a"),
        obj("networking.istio.io/v1", "Gateway", "a"),
        obj("multicluster.x-k8s.io/v1alpha1", "ServiceExport", "a"),
        crds=crds,
    )
    assert [verdict.status for verdict in findings.verdicts] == ["invalid", "invalid", "unchecked", "unchecked"]
    assert "Middleware is in the group traefik.io" in findings.problems[0].message


def test_a_kind_with_no_schema_is_reported_once():
    findings = check(widget({}), widget({}))
    assert [verdict.status for verdict in findings.verdicts] == ["unchecked"] * 2
    assert [each.message for each in findings.warnings] == [
        "Widget.example.com/v1 is unchecked: no CRD is known; supply it with --crd"
    ]


def test_kubernetes_own_kinds_get_metadata_checks_and_no_warning():
    findings = check(
        obj("v1", "Service", "web", spec={"clusterIP": "None"}),
        obj("rbac.authorization.k8s.io/v1", "ClusterRole", "system:Web"),
        obj("v1", "Service", "web.app", spec={"clusterIP": "None"}),
        obj("v1", "ServiceAccount", "web", metadata={"labels": {"version": 1.2}}),
        obj("v1", "ConfigMap", "web", data={"debug": True, "later": LATER}),
        obj("v1", "Deployment", "web"),
    )
    assert [verdict.status for verdict in findings.verdicts] == ["valid"] * 2 + ["invalid"] * 4
    assert (len(findings.problems), findings.warnings) == (4, [])


def test_a_built_in_schema_warns_of_unknown_fields_and_yields_to_a_supplied_crd():
    service = multi_cluster_service()
    service["spec"]["clustres"] = []
    findings = check(service)
    assert findings.verdicts[0].status == "valid"
    assert 'did you mean "clusters"?' in findings.warnings[0].message
    assert check(service, crds=[crd("MultiClusterService", "networking.gke.io", spec=record())]).problems
    ingress = obj("networking.gke.io/v1", "MultiClusterIngress", "a", spec={"template": {"spec": {}}})
    assert "spec.template.spec.backend: is required" in check(ingress).problems[0].message
