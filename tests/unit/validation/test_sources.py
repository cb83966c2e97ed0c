import hashlib
import json
import os
import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import trustme

from fleetup.spec.base import Spec
from fleetup.spec.crds import CrdSource
from fleetup.spec.parse import parse
from fleetup.validation.sources import read_crds
from support.stacks import crd, obj, write

WIDGET = json.dumps(crd("Widget", "example.com"))
DIGEST = hashlib.sha256(WIDGET.encode()).hexdigest()


def read(root, *sources):
    crds, problems = read_crds(sources, root=root, where="crds")
    return [each.name for each in crds], [str(each) for each in problems]


@pytest.fixture
def site(tmp_path, monkeypatch):
    """An https server on loopback. `answer` is its status, headers and body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = server.answer
            server.requests += 1
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    for name, value in {"SSL_CERT_FILE": tmp_path / "ca.pem", "FLEETUP_CACHE": tmp_path, "no_proxy": "*"}.items():
        monkeypatch.setenv(name, str(value))
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.answer, server.requests = (200, {}, WIDGET), 0
        server.url = f"https://127.0.0.1:{server.server_port}/crds.yaml"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_files_folders_lists_and_text_load_and_other_objects_are_passed_over(tmp_path):
    exported = {"apiVersion": "v1", "kind": "List", "items": [crd("A", "a.io") | {"status": {"conditions": None}}]}
    files = {"c/list.json": [exported], "c/all.yaml": [obj("v1", "Service", "a"), crd("B", "b.io")]}
    write(tmp_path, files | {"c/kustomization.yaml": "resources: [all.yaml]\n"})
    names, problems = read(tmp_path, "c", tmp_path / "c/list.json", WIDGET, {"inline": WIDGET})
    assert (names, problems) == (["bs.b.io", "as.a.io", "as.a.io", *["widgets.example.com"] * 2], [])


def test_each_bad_source_is_a_problem(tmp_path):
    old = crd("A", "a.io") | {"apiVersion": "apiextensions.k8s.io/v1beta1"}
    write(tmp_path, {"crds.yaml": [obj("v1", "Service", "a")], "old.yaml": [old]})
    names, problems = read(tmp_path, "crd.yaml", "crds.yaml", "old.yaml", {"url": "ftp://a"}, "a: b\n c: d")
    starts = ['crds[0]: "crd.yaml" does not exist', "crds[1]: holds no", "old.yaml:2: ", "crds[3]: must", "crds[4]:2: "]
    assert (names, [text[: len(start)] for text, start in zip(problems, starts, strict=True)]) == ([], starts)


def test_a_wrong_source_in_a_stack_file_is_one_error_with_a_clean_path():
    class Holder(Spec):
        crds: list[CrdSource] = []  # noqa: RUF012

    parsed = parse(Holder, {"crds": ["a", 3, {"url": "https://a", "sha256": "1"}, {"url": "https://a", "path": "b"}]})
    assert [each.where for each in parsed.problems] == ["fleetup:crds[1]", "fleetup:crds[2].sha256", "fleetup:crds[3]"]


def test_a_url_is_cached_and_its_old_copy_serves_when_the_server_fails(site, tmp_path):
    loaded = (["widgets.example.com"], [])
    assert [read(tmp_path, site.url), read(tmp_path, site.url), site.requests] == [loaded, loaded, 1]
    for path in (tmp_path / "crds").iterdir():
        os.utime(path, (0, 0))
    site.answer = (503, {}, "")
    assert [read(tmp_path, site.url), site.requests] == [loaded, 2]


def test_pinned_content_must_match_and_a_damaged_copy_is_fetched_again(site, tmp_path):
    assert f"has the sha256 {DIGEST}" in read(tmp_path, {"url": site.url, "sha256": "0" * 64})[1][0]
    pinned = {"url": site.url, "sha256": DIGEST}
    assert read(tmp_path, pinned) == read(tmp_path, pinned) == (["widgets.example.com"], [])
    for path in (tmp_path / "crds").iterdir():
        path.write_text("damaged")
    assert (read(tmp_path, pinned), site.requests) == ((["widgets.example.com"], []), 3)


@pytest.mark.parametrize(
    ("status", "headers", "expected"),
    [(404, {}, "answered 404"), (200, {"Content-Type": "text/html"}, "is a web page"), (302, {}, "not https")],
)
def test_a_failed_download_names_its_cause_and_no_credential(site, tmp_path, status, headers, expected):
    site.answer = (status, {"Location": site.url.replace("https", "http"), **headers}, "")
    (problem,) = read(tmp_path, site.url.replace("//", "//me:hunter2@") + "?token=hunter2")[1]
    assert expected in problem
    assert "hunter2" not in problem
