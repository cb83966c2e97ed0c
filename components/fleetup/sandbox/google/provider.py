"""Pulumi's provider protocol in front of the simulated Google.

The servers run in the sandbox's own process, where the world is. The plugin that the engine starts only asks for one
(see `scripts/gcp_plugin.py`), so it is up in milliseconds, and each provider instance still has its own configuration.
"""

import functools
import secrets
import socketserver
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from typing import Any, TypeVar

import grpc
from google.protobuf import empty_pb2, json_format, struct_pb2
from pulumi.runtime.proto import plugin_pb2, provider_pb2 as pb, provider_pb2_grpc

from fleetup.sandbox.errors import SandboxError
from fleetup.sandbox.google.cloud import Refusal
from fleetup.sandbox.google.properties import UNKNOWN, Properties, get, put
from fleetup.sandbox.google.unsimulated import Unsimulated
from fleetup.sandbox.google.world import Google, is_simulated, preview, rules_for

VERSION = version("pulumi-gcp")
_SECRET = {"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270"}

_Reply = TypeVar("_Reply")


def _reporting(method: Callable[[Any, Any, Any], _Reply]) -> Callable[[Any, Any, Any], _Reply]:
    @functools.wraps(method)
    def call(self: Any, request: Any, context: Any) -> _Reply:
        try:
            return method(self, request, context)
        except (Refusal, SandboxError) as error:
            context.abort(grpc.StatusCode.UNKNOWN, str(error))
            raise

    return call


class _Provider(provider_pb2_grpc.ResourceProviderServicer):
    def __init__(self, google: Google) -> None:
        self._google = google
        self._config: Properties = {}

    def Handshake(self, request: Any, context: Any) -> Any:
        context.abort(grpc.StatusCode.UNIMPLEMENTED, "")  # the inherited refusal would log a traceback

    def GetPluginInfo(self, request: Any, context: Any) -> plugin_pb2.PluginInfo:
        return plugin_pb2.PluginInfo(version=VERSION)

    def CheckConfig(self, request: pb.CheckRequest, context: Any) -> pb.CheckResponse:
        return pb.CheckResponse(inputs=request.news)

    def DiffConfig(self, request: pb.DiffRequest, context: Any) -> pb.DiffResponse:
        return pb.DiffResponse()

    def Configure(self, request: pb.ConfigureRequest, context: Any) -> pb.ConfigureResponse:
        self._config = _read(request.args)
        return pb.ConfigureResponse(supportsPreview=True)

    def Cancel(self, request: Any, context: Any) -> empty_pb2.Empty:
        return empty_pb2.Empty()

    @_reporting
    def Invoke(self, request: pb.InvokeRequest, context: Any) -> pb.InvokeResponse:
        reply = pb.InvokeResponse()
        getattr(reply, "return").update(self._google.invoke(request.tok, _read(request.args), self._config))
        return reply

    @_reporting
    def Check(self, request: pb.CheckRequest, context: Any) -> pb.CheckResponse:
        token, name = _identify(request.urn)
        rules = rules_for(token)
        inputs = rules.with_defaults(name, _read(request.olds), _read(request.news), self._config)
        failures = [pb.CheckFailure(reason=f"{key}: {reason}") for key, reason in rules.check(inputs).items()]
        return pb.CheckResponse(inputs=_struct(inputs), failures=failures)

    @_reporting
    def Diff(self, request: pb.DiffRequest, context: Any) -> pb.DiffResponse:
        rules = rules_for(_identify(request.urn)[0])
        old = rules.as_stored(_read(request.old_inputs), _read(request.olds), request.ignoreChanges)
        diff = rules.diff(old, _read(request.news))
        changes = pb.DiffResponse.DIFF_SOME if diff.changed else pb.DiffResponse.DIFF_NONE
        return pb.DiffResponse(
            changes=changes, diffs=diff.changed, replaces=diff.replaces, deleteBeforeReplace=diff.delete_first
        )

    @_reporting
    def Create(self, request: pb.CreateRequest, context: Any) -> pb.CreateResponse:
        (token, name), inputs = _identify(request.urn), _read(request.properties)
        if request.preview:
            return pb.CreateResponse(properties=_outputs(token, preview(token, inputs, {})))
        resource = self._google.create(token, name, inputs)
        return pb.CreateResponse(id=resource.id, properties=_outputs(token, resource.outputs))

    @_reporting
    def Read(self, request: pb.ReadRequest, context: Any) -> pb.ReadResponse:
        token, _ = _identify(request.urn)
        resource = self._google.read(request.id)
        if not resource or resource.type != rules_for(token).token:
            return pb.ReadResponse()
        # Google knows nothing of these: they come from state, or on an import from the provider's defaults.
        saved = _read(request.properties)
        if not saved and not (resource := rules_for(token).as_imported(resource)):
            return pb.ReadResponse()
        local = {key: saved.get(key, default) for key, default in rules_for(token).client_side.items()}
        inputs, outputs = (
            {key: value for key, value in (each | local).items() if value is not None}
            for each in (resource.inputs, resource.outputs)
        )
        return pb.ReadResponse(id=resource.id, properties=_outputs(token, outputs), inputs=_struct(inputs))

    @_reporting
    def Update(self, request: pb.UpdateRequest, context: Any) -> pb.UpdateResponse:
        (token, name), inputs = _identify(request.urn), _read(request.news)
        if request.preview:
            return pb.UpdateResponse(properties=_outputs(token, preview(token, inputs, _read(request.olds))))
        resource = self._google.update(token, name, request.id, inputs)
        return pb.UpdateResponse(properties=_outputs(token, resource.outputs))

    @_reporting
    def Delete(self, request: pb.DeleteRequest, context: Any) -> empty_pb2.Empty:
        self._google.delete(request.id, _read(request.properties))
        return empty_pb2.Empty()


class _LenientProvider(_Provider):
    """Lets the types pass that the simulator has no rules for. Pulumi's state is the only record of them."""

    def __init__(self, google: Google, unsimulated: Unsimulated) -> None:
        super().__init__(google)
        self._unsimulated = unsimulated

    @_reporting
    def Invoke(self, request: pb.InvokeRequest, context: Any) -> pb.InvokeResponse:
        if is_simulated(request.tok):
            return super().Invoke(request, context)
        reply = pb.InvokeResponse()
        getattr(reply, "return").update(self._unsimulated.outputs(request.tok, "", _read(request.args), self._config))
        return reply

    def Check(self, request: pb.CheckRequest, context: Any) -> pb.CheckResponse:
        return super().Check(request, context) if _has_rules(request.urn) else pb.CheckResponse(inputs=request.news)

    def Diff(self, request: pb.DiffRequest, context: Any) -> pb.DiffResponse:
        # With no answer, the engine compares the inputs, and updates in place.
        return super().Diff(request, context) if _has_rules(request.urn) else pb.DiffResponse()

    @_reporting
    def Create(self, request: pb.CreateRequest, context: Any) -> pb.CreateResponse:
        if _has_rules(request.urn):
            return super().Create(request, context)
        outputs = self._made_up(request.urn, request.properties, known=not request.preview)
        id = "" if request.preview else self._unsimulated.id(*_identify(request.urn), outputs, self._config)
        return pb.CreateResponse(id=id, properties=_struct(outputs))

    @_reporting
    def Read(self, request: pb.ReadRequest, context: Any) -> pb.ReadResponse:
        if _has_rules(request.urn):
            return super().Read(request, context)
        outputs = self._made_up(request.urn, request.properties)
        return pb.ReadResponse(id=request.id, properties=_struct(outputs), inputs=request.inputs)

    @_reporting
    def Update(self, request: pb.UpdateRequest, context: Any) -> pb.UpdateResponse:
        if _has_rules(request.urn):
            return super().Update(request, context)
        return pb.UpdateResponse(properties=_struct(self._made_up(request.urn, request.news)))

    def Delete(self, request: pb.DeleteRequest, context: Any) -> empty_pb2.Empty:
        return super().Delete(request, context) if _has_rules(request.urn) else empty_pb2.Empty()

    def _made_up(self, urn: str, inputs: struct_pb2.Struct, *, known: bool = True) -> Properties:
        return self._unsimulated.outputs(*_identify(urn), _read(inputs), self._config, known=known)


class ProviderHost(socketserver.ThreadingTCPServer):
    """Gives each plugin process that knows the password a provider, for as long as it stays connected."""

    daemon_threads = True

    def __init__(self, google: Google, unsimulated: Unsimulated | None = None) -> None:
        super().__init__(("127.0.0.1", 0), _Lease)
        self._google, self._unsimulated = google, unsimulated
        self.password = secrets.token_hex(16)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def new_provider(self) -> _Provider:
        return _LenientProvider(self._google, self._unsimulated) if self._unsimulated else _Provider(self._google)

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Lease(socketserver.StreamRequestHandler):
    server: ProviderHost

    def handle(self) -> None:
        if not secrets.compare_digest(self.rfile.readline(100).strip(), self.server.password.encode()):
            return
        server = grpc.server(ThreadPoolExecutor(max_workers=32), options=[("grpc.so_reuseport", 0)])
        provider_pb2_grpc.add_ResourceProviderServicer_to_server(self.server.new_provider(), server)
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        try:
            self.wfile.write(f"{port}\n".encode())
            self.rfile.read(1)
        finally:
            server.stop(grace=None)


def _identify(urn: str) -> tuple[str, str]:
    _, _, types, name = urn.split("::", 3)
    return types.rpartition("$")[2], name


def _has_rules(urn: str) -> bool:
    return is_simulated(_identify(urn)[0])


def _read(struct: struct_pb2.Struct) -> Properties:
    return json_format.MessageToDict(struct)


def _struct(properties: Properties) -> struct_pb2.Struct:
    return json_format.ParseDict(properties, struct_pb2.Struct())


def _outputs(token: str, outputs: Properties) -> struct_pb2.Struct:
    # One secret field makes its whole block secret to a Python program, and with it whatever is derived from the block.
    values = {path: get(outputs, path) for path in rules_for(token).secret}
    return _struct(put(outputs, {path: _SECRET | {"value": v} for path, v in values.items() if v != UNKNOWN}))
