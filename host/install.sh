#!/bin/bash
# Installs Soma into a virtual environment of its own at $1, with every dependency checked against its hash.
# The python3 on PATH only fetches uv, so it may be older than Soma needs.
set -euo pipefail

environment=$1
cd "$(dirname "$0")/.."
bootstrap=$(mktemp -d)
trap 'rm -rf "$bootstrap"' EXIT

awk '/^[^ ]/ { wanted = /^uv==/ } wanted' requirements/action.txt > "$bootstrap/uv.txt"
python3 -I -m venv "$bootstrap/venv"
"$bootstrap/venv/bin/pip" install --quiet --disable-pip-version-check --no-cache-dir --require-hashes -r "$bootstrap/uv.txt"

uv() { "$bootstrap/venv/bin/uv" --quiet --no-config "$@"; }
uv venv --clear --no-project --python '>=3.11' "$environment"
uv pip install --python "$environment" --require-hashes --requirements requirements/action.txt
uv pip install --python "$environment" --no-deps --no-build-isolation --reinstall .
