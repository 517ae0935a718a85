"""GitHub's OpenAPI description, and what in a request or an answer departs from it."""

import json
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
from functools import cache
from pathlib import Path

import pytest
from openapi_schema_validator import OAS30Validator

VERSION = "24.0.0"
# Read on import, before the tests move the cache.
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "soma-tests"


def unavailable(reason):
    """Skip a test that needs more than Python and git, except in CI, where a skip would hide it."""
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


@cache
def description():
    file = CACHE / f"api.github.com-{VERSION}.json"
    if not file.exists():
        _install(file)
    return Description(json.loads(file.read_bytes()))


def _install(file):
    if not shutil.which("npm"):
        unavailable("npm is needed once, to fetch GitHub's API description (@octokit/openapi)")
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        subprocess.run(["npm", "pack", "--silent", f"@octokit/openapi@{VERSION}"], cwd=folder, check=True)
        with tarfile.open(next(Path(folder).glob("*.tgz"))) as package:
            whole = Path(folder, "whole.json")
            whole.write_bytes(package.extractfile("package/generated/api.github.com.json").read())
        whole.replace(file)


class Description:
    def __init__(self, document):
        self._document = document
        self._routes = [
            (re.compile(re.sub(r"\{[^}]+\}", "([^/]+)", template)), template)
            for template in sorted(document["paths"], key=lambda template: template.count("{"))
        ]

    def find(self, method, path):
        """Return the operation and the values in its path, or (None, None)."""
        for pattern, template in self._routes:
            operation = self._document["paths"][template].get(method.lower())
            if operation and (found := pattern.fullmatch(path)):
                return operation, dict(zip(re.findall(r"\{([^}]+)\}", template), found.groups(), strict=True))
        return None, None

    def request_faults(self, operation, values, body):
        """Yield what is wrong with the values of a request's path and query, and with its body."""
        known = {each["name"]: each["schema"] for each in map(self._resolve, operation.get("parameters", []))}
        for name, text in values.items():
            if name not in known:
                yield f"unknown parameter {name}"
            else:
                is_number = known[name].get("type") == "integer" and text.isdigit()
                yield from self._faults(known[name], int(text) if is_number else text)
        if "requestBody" in operation:
            schema = _json_schema(operation["requestBody"])
            yield from self._faults(schema, body)
            yield from self._invented(schema, body)

    def answer_faults(self, operation, status, body):
        """Our answers may leave fields out, but may not make any up."""
        if str(status) not in operation["responses"]:
            yield f"undocumented status {status}"
        elif body is not None:
            yield from self._invented(_json_schema(self._resolve(operation["responses"][str(status)])), body)

    def _faults(self, schema, value):
        validator = OAS30Validator({**schema, "components": self._document["components"]})
        return (error.message[:300] for error in validator.iter_errors(value))

    def _invented(self, schema, value):
        schema = self._resolve(schema)
        if isinstance(value, list):
            for item in value:
                yield from self._invented(schema["items"], item)
        elif isinstance(value, dict):
            forms = [schema, *map(self._resolve, schema.get("oneOf", []))]
            known = {name: part for form in forms for name, part in form.get("properties", {}).items()}
            for name, item in value.items():
                if name in known:
                    yield from self._invented(known[name], item)
                else:
                    yield f"unknown field {name}"

    def _resolve(self, node):
        if "$ref" not in node:
            return node
        _, _, kind, name = node["$ref"].split("/")
        return self._document["components"][kind][name]


def _json_schema(message):
    return message["content"]["application/json"]["schema"]
