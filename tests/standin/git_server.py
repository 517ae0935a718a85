"""Git's own HTTP server, for the stand-in's bare repository."""

import os
import subprocess
from urllib.parse import urlsplit


def smart_http(bare, method, target, headers, body):
    url = urlsplit(target)
    variables = {
        "GIT_PROJECT_ROOT": str(bare.parent.parent),
        "GIT_HTTP_EXPORT_ALL": "1",
        "REMOTE_USER": "bot",
        "REQUEST_METHOD": method,
        "PATH_INFO": url.path,
        "QUERY_STRING": url.query,
        "CONTENT_TYPE": headers.get("Content-Type", ""),
        "HTTP_CONTENT_ENCODING": headers.get("Content-Encoding", ""),
        "GIT_PROTOCOL": headers.get("Git-Protocol", ""),
        "PATH": os.environ["PATH"],
    }
    output = subprocess.run(["git", "http-backend"], input=body, env=variables, capture_output=True, check=False).stdout
    head, _, answer = output.partition(b"\r\n\r\n")
    said = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
    return int(said.pop("Status", "200")[:3]), said, answer
