"""The small server over HTTP: Streamable at /mcp, HTTP+SSE at /sse, and OAuth discovery."""

import base64
import contextlib
import http.server
import json
import re
import threading
import uuid

from tests.conformance.small_server import (
    IO,
    LEGACY,
    MODERN,
    SmallServer,
    error,
    is_well_formed,
    to_bytes,
)

TOKEN = "the-small-servers-token"
RESOURCE_METADATA = "/.well-known/oauth-protected-resource/mcp"
SERVER_METADATA = "/.well-known/oauth-authorization-server"
METADATA_FAULTS = {
    "oauth/resource": {"resource": "http://127.0.0.1:1/mcp"},
    "oauth/authorization-servers": {"authorization_servers": []},
    "oauth/no-offline-access": {"scopes_supported": ["mcp", "offline_access"]},
    "oauth/issuer": {"issuer": "https://another.invalid"},
    "oauth/required-metadata": {"token_endpoint": None},
    "oauth/pkce": {"code_challenge_methods_supported": ["plain"]},
    "oauth/https": {"token_endpoint": "http://another.invalid/token"},
    "oauth/iss": {"authorization_response_iss_parameter_supported": False},
}
STATUS_FAULTS = {
    "status/unknown-method": -32601,
    "status/unsupported-version": -32022,
    "status/incomplete-meta": -32602,
}


class Done(Exception):
    """The request has had its answer."""


class SmallHttpServer(http.server.ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, fault, protected, contrary):
        super().__init__(("127.0.0.1", 0), Handler)
        self.mcp = SmallServer(fault, contrary=contrary)
        self.protected = protected
        self.lock = threading.Lock()
        self.sessions = set()
        self.streams = {}  # by session
        self.unsent = {}  # by the event id from which to resume
        self.url = self.issuer = f"http://127.0.0.1:{self.server_port}"
        self.endpoint = None
        self.paths = []


@contextlib.contextmanager
def serving(fault="", *, protected=False, contrary=False):
    with SmallHttpServer(fault, protected, contrary) as server:
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        try:
            yield server
        finally:
            server.shutdown()


class Handler(http.server.BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def respond(self):
        self.fault, self.contrary = self.server.mcp.fault, self.server.mcp.contrary
        self.session = self.headers["Mcp-Session-Id"]
        self.server.paths.append(self.path)
        with contextlib.suppress(Done, ConnectionError):
            body = self.read_body()
            if self.path.startswith("/.well-known/"):
                self.discovery()
            self.check_origin()
            self.check_token()
            if self.path == "/sse":
                self.sse_stream()
            elif self.path.startswith("/message?"):
                self.sse_post(body)
            elif self.path != "/mcp":
                self.finish_with(404)
            elif self.command == "POST":
                self.post(body)
            else:
                self.get_or_delete()

    do_GET = do_POST = do_DELETE = respond

    def read_body(self):
        if not self.headers["Transfer-Encoding"]:
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            body += chunk
        return b"" if self.fault == "http/chunked-body" else body

    def head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def finish_with(self, status, content=None, headers=None):
        body = b"" if content is None else to_bytes(content)
        media_type = "text/plain" if self.fault == "http/content-type" else "application/json"
        self.head(
            status, {"Content-Type": media_type, "Content-Length": len(body), **(headers or {})}
        )
        self.wfile.write(body)
        raise Done

    def begin_stream(self, headers=None):
        buffering = "yes" if self.fault == "listen/unbuffered" else "no"
        self.head(
            200,
            {
                "Content-Type": "text/event-stream",
                "X-Accel-Buffering": buffering,
                **(headers or {}),
            },
        )

    def emit(self, message, field="event: message"):
        with contextlib.suppress(OSError, ValueError):
            self.wfile.write(field.encode() + b"\r\ndata: " + to_bytes(message) + b"\r\n\r\n")

    def hold_open(self):
        self.rfile.read()

    def push(self, message):
        if stream := self.server.streams.get(self.session):
            stream.emit(message)

    def receive(self, body, push):
        with self.server.lock:
            return self.server.mcp.receive(body, push)

    def discovery(self):
        url = self.server.url
        document = {
            "resource": f"{url}/mcp",
            "authorization_servers": [self.server.issuer],
            "scopes_supported": ["mcp"],
            "issuer": url,
            "authorization_endpoint": f"{url}/authorize",
            "token_endpoint": f"{url}/token",
            "response_types_supported": ["code"],
            "code_challenge_methods_supported": ["S256"],
            "authorization_response_iss_parameter_supported": True,
        } | METADATA_FAULTS.get(self.fault, {})
        served = {
            RESOURCE_METADATA: "oauth/resource-metadata",
            SERVER_METADATA: "oauth/server-metadata",
        }
        self.finish_with(
            *[404] if served.get(self.path, self.fault) == self.fault else [200, document]
        )

    def check_origin(self):
        if self.headers["Origin"] and self.fault != f"origin/{self.command.lower()}":
            self.finish_with(400 if self.fault == "origin/forbidden" else 403)

    def check_token(self):
        scheme, _, token = (self.headers["Authorization"] or "").partition(" ")
        excused = {
            "auth/invalid-token": token,
            "auth/every-request": self.session,
            "auth/every-method": self.command != "POST",
        }.get(self.fault)
        known_scheme = scheme == "Bearer" or self.fault != "auth/scheme-case"
        if not self.server.protected or excused or (token == TOKEN and known_scheme):
            return
        challenge = (
            f'Basic realm="a, b", Bearer resource_metadata="{self.server.url}{RESOURCE_METADATA}"'
        )
        if self.fault != "oauth/challenge-scope":
            challenge += ', scope="mcp"'
        if (
            token and self.fault != "auth/invalid-token-named"
        ) or self.fault == "auth/no-error-without-token":
            challenge += ", error=invalid_token"
        headers = {} if self.fault == "auth/challenge" else {"WWW-Authenticate": challenge}
        self.finish_with(403 if self.fault == "auth/unauthorized" else 401, headers=headers)

    def sse_stream(self):
        if self.fault == "sse/event-stream":
            self.finish_with(200, {})
        self.session = uuid.uuid4().hex
        self.server.streams[self.session] = self
        endpoint = self.server.endpoint or f"/message?{self.session}"
        if self.fault == "sse/endpoint-uri":
            endpoint = json.dumps(endpoint)
        self.begin_stream()
        if self.contrary or self.fault == "sse/endpoint-event":
            self.emit("hello", "event: greeting")
        if self.fault == "sse/endpoint-event":
            return
        self.wfile.write(f": a comment\n\nevent: endpoint\ndata: {endpoint}\n\n".encode())
        self.hold_open()

    def sse_post(self, body):
        self.session = self.path.partition("?")[2]
        for message in self.receive(body, self.push):
            for session, stream in list(self.server.streams.items()):
                if session == self.session or self.fault == "sse/own-stream":
                    if self.fault == "sse/message-events":
                        stream.emit(message, "event: response")
                    stream.emit(message)
        self.finish_with(202)

    def check_session(self):
        if self.session is None:
            self.finish_with(404 if self.fault == "session/id-required" else 400)
        if self.session not in self.server.sessions:
            wrong = self.fault in ("session/unknown-id", f"session/ended-{self.command.lower()}")
            self.finish_with(400 if wrong else 404)

    def get_or_delete(self):
        self.check_session()
        if self.command == "DELETE":
            if self.contrary or self.fault == "session/delete":
                self.finish_with(405 if self.contrary else 500)
            self.server.sessions -= (
                self.server.sessions if self.fault == "session/independent" else {self.session}
            )
            self.finish_with(204)
        if unsent := self.server.unsent.pop(self.headers["Last-Event-ID"], None):
            self.begin_stream()
            for message in unsent:
                self.emit(message)
        elif self.contrary or self.fault == "http/get":
            self.finish_with(405 if self.contrary else 404)
        else:
            self.server.streams[self.session] = self
            self.begin_stream()
            self.hold_open()

    def post(self, body):
        try:
            message = json.loads(body)
        except ValueError:
            message = None
        if self.fault == "http/header-name-case" and "Content-Type" not in self.headers.keys():  # noqa: SIM118
            self.finish_with(415)
        if not isinstance(message, list) and not is_well_formed(message):
            complaints = [] if self.fault == "http/unreadable-body" else self.receive(body, None)
            self.finish_with(500 if self.fault == "http/unreadable-body" else 400, *complaints)
        request = {} if isinstance(message, list) else message
        meta = request.get("params", {}).get("_meta", {})
        if IO + "protocolVersion" in meta or self.headers["MCP-Protocol-Version"] == MODERN:
            self.post_modern(body, request, meta)
        else:
            self.post_legacy(body, request)

    def accept(self, request):
        wrong = "http/notification-accepted" if "method" in request else "http/response-accepted"
        self.finish_with(
            200 if self.fault == wrong else 202,
            "OK" if self.fault == "http/accepted-is-empty" else None,
        )

    def post_legacy(self, body, request):
        headers = {}
        version = self.headers["MCP-Protocol-Version"]
        if request.get("method") == "initialize":
            if (
                self.fault == "headers/version-required"
            ):  # no excuse for a server without a handshake
                self.finish_with(400, error(request["id"], -32601))
            odd = {
                "session/id-characters": f"a b {uuid.uuid4()}",
                "session/id-unguessable": "7",
                "session/id-unique": "x" * 32,
            }
            headers["Mcp-Session-Id"] = odd.get(self.fault, uuid.uuid4().hex)
            self.server.sessions.add(headers["Mcp-Session-Id"])
        else:
            self.check_session()
            unknown = version not in (*LEGACY, None) and self.fault != "http/unknown-version-header"
            if unknown or (not version and self.fault == "http/absent-version-header"):
                self.finish_with(400)
        sent = self.receive(body, self.push)
        if not sent:
            self.accept(request)
        if self.fault == "http/no-response-on-get":
            self.push(sent[-1])
        if self.contrary and not headers:
            # Closes the stream at once, for the client to come back to.
            self.server.unsent[event_id := uuid.uuid4().hex] = sent
            self.begin_stream()
            self.wfile.write(f"id: {event_id}\nretry: 1\ndata:\n\n".encode())
        else:
            self.answer(200, sent, headers)

    def answer(self, status, sent, headers):
        streams = self.contrary or self.fault in ("http/stream-ends", "http/unique-event-ids")
        if status != 200 or not (streams or len(sent) > 1):
            self.finish_with(status, sent if self.fault == "http/one-object" else sent[-1], headers)
        self.begin_stream(headers)
        for message in sent:
            self.emit(
                message, "id: 1" if self.fault == "http/unique-event-ids" else "event: message"
            )
        if self.fault == "http/stream-ends":
            self.hold_open()

    def post_modern(self, body, request, meta):
        if "id" in request and IO + "protocolVersion" in meta:
            self.check_headers(request, meta)
        for header, fault in (("Mcp-Session-Id", "session-id"), ("Last-Event-ID", "last-event-id")):
            if self.headers[header] and self.fault == f"stateless/ignores-{fault}":
                self.finish_with(400)
        sent = self.receive(body, self.emit)
        if not sent:
            self.accept(request)
        if request["method"] == "subscriptions/listen" and "id" not in sent[-1]:
            self.begin_stream()
            for message in sent:
                self.emit(message)
            self.hold_open()
            return
        code = sent[-1].get("error", {}).get("code") if isinstance(sent[-1], dict) else None
        status = (
            200
            if code is None or code == STATUS_FAULTS.get(self.fault)
            else 404
            if code == -32601
            else 400
        )
        self.answer(
            status,
            sent,
            {"Mcp-Session-Id": "x" * 32} if self.fault == "stateless/no-session-id" else {},
        )

    def check_headers(self, request, meta):
        params = request["params"]
        expected = {
            "version": ("MCP-Protocol-Version", meta[IO + "protocolVersion"]),
            "method": ("Mcp-Method", request["method"]),
            "name": ("Mcp-Name", params.get("name", params.get("uri"))),
        }
        for part, (header, value) in expected.items():
            given = self.headers[header]
            flags = re.IGNORECASE if self.fault == "headers/base64-markers" else 0
            wrapped = re.fullmatch(r"=\?base64\?(.*)\?=", given or "", flags)
            if wrapped and self.fault != "headers/base64-decoded":
                given = base64.b64decode(wrapped[1]).decode()
            if given and self.fault == "headers/value-case":
                given = given.lower()
            if (
                given != value
                and self.fault != f"headers/{part}-{'matches' if given else 'required'}"
            ):
                self.finish_with(
                    400,
                    error(None if self.fault == "headers/error-has-id" else request["id"], -32020),
                )
        if self.fault == "headers/version-matches" and meta[IO + "protocolVersion"] != MODERN:
            self.finish_with(200, {"jsonrpc": "2.0", "id": request["id"], "result": {}})
