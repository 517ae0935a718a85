"""The stand-in's HTTP side: validation, the token, permissions, paging and failures on demand."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.standin.openapi import description
from tests.standin.state import OPERATIONS, REPOSITORY, Refusal, State

TOKEN = "the-jobs-own-token-5d41402abc"
HANG_UP = 0


@dataclass
class Failure:
    """What the next request for an operation gets in place of its answer."""

    operation: str
    status: int = 502
    landed: bool = False
    message: str = "Server Error"
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    operation: str
    method: str
    body: str


class StandIn(State):
    def __init__(self, origin, prefix):
        super().__init__(origin, prefix)
        self.description = description()
        self.permissions = {"actions:read", "checks:write", "pull-requests:write", "statuses:write"}
        self.failures = []
        self.requests = []
        self.faults = []
        """Requests that GitHub would refuse as malformed. Any at all fails the test."""

    def fail(self, operation, times=1, **how):
        self.failures += [Failure(operation, **how)] * times

    def writes(self):
        return [request for request in self.requests if request.method != "GET"]

    def answer(self, method, target, token, body):
        url = urlsplit(target)
        if url.path.startswith("/storage/"):
            return self._download(url.path, token)
        operation, values = self.description.find(method, url.path.removeprefix(self.prefix))
        if not (operation and url.path.startswith(self.prefix) and operation["operationId"] in OPERATIONS):
            return self._fault(404, f"no route for {method} {target}")
        self.requests.append(Request(operation["operationId"], method, body))
        query, data = dict(parse_qsl(url.query)), json.loads(body or "null")
        if faults := list(self.description.request_faults(operation, values | query, data)):
            return self._fault(422, f"{method} {target}: {faults}")
        if token != f"token {TOKEN}":
            return 401, {}, {"message": "Bad credentials"}
        if f"{values['owner']}/{values['repo']}" != REPOSITORY:
            return 404, {}, {"message": "Not Found"}
        failure = next((each for each in self.failures if each.operation == operation["operationId"]), None)
        if not failure or failure.landed:
            answer = self._perform(operation, url.path, values, query, data)
        if failure:
            self.failures.remove(failure)
            return failure.status, failure.headers, {"message": failure.message}
        return answer

    def _perform(self, operation, path, values, query, data):
        needed, handler = OPERATIONS[operation["operationId"]]
        if not {needed, needed.replace(":read", ":write")} & self.permissions:
            return 403, {}, {"message": "Resource not accessible by integration"}
        try:
            status, body = handler(self, values | query, data)
        except Refusal as refusal:
            return self._fault(422, str(refusal))
        headers = {}
        if status == 302:
            headers, body = {"Location": body}, None
        elif isinstance(body, list):
            headers, body = self._page(path, query, body)
        self.faults += self.description.answer_faults(operation, status, body)
        return status, headers, body

    def _page(self, path, query, items):
        size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        link = f'<{self.origin}{path}?{urlencode(query | {"page": page + 1})}>; rel="next"'
        return {"Link": link} if len(items) > page * size else {}, items[(page - 1) * size : page * size]

    def _download(self, path, token):
        if token:
            return self._fault(400, "the token was sent to the storage host")
        return 200, {}, self.archives[int(path.removeprefix("/storage/"))]

    def _fault(self, status, message):
        self.faults.append(message)
        return status, {}, {"message": message}


class _Handler(BaseHTTPRequestHandler):
    def _handle(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        with self.server.lock:
            status, headers, answer = self.server.github.answer(
                self.command, self.path, self.headers.get("Authorization"), body
            )
        if status == HANG_UP:
            return
        data = b"" if answer is None else answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = _handle

    def log_message(self, *_):
        pass


@contextmanager
def serving(prefix=""):
    """Serve a stand-in, under `prefix` as GitHub Enterprise does."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.lock = threading.Lock()
        server.github = StandIn(f"http://127.0.0.1:{server.server_port}", prefix)
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        try:
            yield server.github
        finally:
            server.shutdown()
    assert server.github.faults == []
