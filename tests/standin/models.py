"""A model on loopback that speaks OpenAI's and Anthropic's APIs, and says what a test tells it to."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "zq81-hq7Lw0vXe3Tn5Rb9"
APIS = ("openai", "anthropic")
_ROUTES = {"/v1/chat/completions": "openai", "/v1/messages": "anthropic"}
_ENDS = {
    "openai": {"done": "stop", "cut": "length", "refusal": "content_filter"},
    "anthropic": {"done": "end_turn", "cut": "max_tokens", "refusal": "refusal"},
}


@dataclass
class Text:
    """A reply that is not simply a list of predictions or claims."""

    text: str
    end: str = "done"


@dataclass
class Raw:
    status: int
    body: str = "{}"
    headers: dict = field(default_factory=dict)
    pause: float = 0
    """Seconds before each byte of the body."""


@dataclass
class Request:
    api: str
    headers: dict
    text: str

    @property
    def body(self):
        return json.loads(self.text)

    @property
    def schema(self):
        if self.api == "openai":
            return self.body["response_format"]["json_schema"]["schema"]
        return self.body["output_config"]["format"]["schema"]

    @property
    def role(self):
        return "spec" if "predictions" in self.schema["properties"] else "code"

    @property
    def view(self):
        return json.loads(self.body["messages"][-1]["content"])


def error(status, message):
    return Raw(status, json.dumps({"type": "error", "error": {"type": "error", "message": message}}))


def inputs(origin, api="openai", **more):
    """Return the variables that the bot's inputs become."""
    given = {"model": "analyst-1", "model_api": api, "model_url": f"{origin}/v1", "model_key": KEY} | more
    return {f"INPUT_{name.upper().replace('_', '-')}": str(value) for name, value in given.items()}


class Model:
    def __init__(self, origin):
        self.origin = origin
        self.says = {"spec": [], "code": []}
        self.requests = []
        self.hooks = []
        """Each happens once, while a request waits."""

    def roles(self):
        return [request.role for request in self.requests]

    def answer(self, path, headers, text):
        if not (api := _ROUTES.get(path)):
            return error(404, "no such route")
        self.requests.append(request := Request(api, headers, text))
        key = headers.get("x-api-key") or headers["authorization"].removeprefix("Bearer ")
        if key != KEY:
            return error(401, f"Incorrect key: {key}")
        if self.hooks:
            self.hooks.pop(0)()
        if isinstance(said := self.says[request.role], Raw):
            return said
        if not isinstance(said, Text):
            said = Text(json.dumps({request.schema["required"][0]: said}))
        end = _ENDS[api][said.end]
        if api == "openai":
            reply = {"choices": [{"finish_reason": end, "message": {"role": "assistant", "content": said.text}}]}
        else:
            content = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": said.text}]
            reply = {"type": "message", "stop_reason": end, "content": content}
        return Raw(200, json.dumps(reply))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        text = self.rfile.read(int(self.headers["Content-Length"])).decode()
        raw = self.server.model.answer(self.path, {name.lower(): value for name, value in self.headers.items()}, text)
        body = raw.body.encode()
        self.send_response(raw.status)
        for name, value in ({"Content-Type": "application/json", "Content-Length": len(body)} | raw.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        with suppress(ConnectionError):
            for piece in [body[n : n + 1] for n in range(len(body))] if raw.pause else [body]:
                threading.Event().wait(raw.pause)
                self.wfile.write(piece)

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.model = Model(f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server.model
        finally:
            server.shutdown()
