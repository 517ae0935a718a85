#!/bin/bash
# Installs Soma into a virtual environment of its own at $1, with every dependency checked against its hash.
# $2 may be `dependencies` or `source`, to do only that half: the image keeps them in separate layers.
set -euo pipefail

environment=$1
cd "$(dirname "$0")/.."
bootstrap=$(mktemp -d)
trap 'rm -rf "$bootstrap"' EXIT

download_uv() {
  "$1" -I -m pip download --quiet --disable-pip-version-check --no-cache-dir --only-binary :all: \
    --require-hashes --requirement "$bootstrap/uv.txt" --dest "$bootstrap/wheels"
}

uv() { "$bootstrap"/uv/uv-*.data/scripts/uv --quiet --no-config "$@"; }

# The python3 on PATH only fetches uv, so it need not be the one that Soma needs.
install_dependencies() {
  awk '/^[^ ]/ { wanted = /^uv==/ } wanted' requirements/action.txt > "$bootstrap/uv.txt"
  # Making a pip takes seconds, so that is left for a python3 whose own is missing or refuses.
  if ! download_uv python3 2> /dev/null; then
    python3 -I -m venv "$bootstrap/venv"
    download_uv "$bootstrap/venv/bin/python"
  fi
  python3 -I -m zipfile --extract "$bootstrap"/wheels/uv-*.whl "$bootstrap/uv"
  chmod +x "$bootstrap"/uv/uv-*.data/scripts/uv

  uv venv --clear --no-project --python 3.14 "$environment"
  uv pip install --python "$environment" --require-hashes --no-index --find-links "$bootstrap/wheels" \
    --requirements "$bootstrap/uv.txt"
  # The lock is complete but for requirements/excluded.in, which uv would otherwise ask for.
  uv pip install --python "$environment" --require-hashes --no-deps --requirements requirements/action.txt
}

# Laid out as in the wheel. Copying spares every job a build backend.
install_source() {
  local package
  package=$("$environment/bin/python" -I -c 'import sysconfig; print(sysconfig.get_path("purelib"))')/soma_action
  cp -R soma_action "$package"
  cp -R templates "$package/templates"
  chmod -R a+rX "$package"
}

[ "${2:-}" = source ] || install_dependencies
[ "${2:-}" = dependencies ] || install_source
