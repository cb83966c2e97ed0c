"""An admission webhook on loopback that can be down."""

import base64
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import trustme

from support.stacks import obj


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["request"]
        allowed = not request["object"].get("spec", {}).get("forbidden")
        response = {"uid": request["uid"], "allowed": allowed, "status": {"message": "widgets must be polite"}}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}
        self.wfile.write(json.dumps(review).encode())

    def log_message(self, *_):
        pass


class Webhook:
    """Holds its port from the start, and refuses connections until `start`. It denies `spec.forbidden`."""

    def __enter__(self):
        self._ca = trustme.CA()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self._server.server_bind()
        self._thread = threading.Thread(target=self._server.serve_forever, daemon=True)
        return self

    def __exit__(self, *_):
        if self._thread.is_alive():
            self._server.shutdown()
        self._server.server_close()

    def start(self):
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self._ca.issue_cert("127.0.0.1").configure_cert(tls)
        self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self._server.server_activate()
        self._thread.start()

    @property
    def configuration(self):
        client = {
            "url": f"https://127.0.0.1:{self._server.server_port}/",
            "caBundle": base64.b64encode(self._ca.cert_pem.bytes()).decode(),
        }
        rule = {"apiGroups": ["example.com"], "apiVersions": ["*"], "resources": ["*"], "operations": ["CREATE"]}
        hook = {"name": "widgets.example.com", "clientConfig": client, "rules": [rule]}
        hook |= {"sideEffects": "None", "admissionReviewVersions": ["v1"]}
        return obj("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "widgets", webhooks=[hook])
