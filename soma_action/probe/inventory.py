"""Describe this interpreter as JSON: `python -I -S inventory.py [STANDARD_MODULE NAME]`.

Only the standard library is ever on `sys.path` here, so nothing of the project or of its dependencies can run.
"""

from __future__ import annotations

import importlib
import json
import os
import re
import site
import sys
import warnings

# Importing these opens a browser or a window, prints, or starts a program.
_NOT_HARMLESS = {"antigravity", "this", "idlelib", "turtledemo", "test", "__main__", "__hello__", "__phello__"}


def describe() -> dict[str, object]:
    return {
        "version": sys.version_info[:2],
        "platform": sys.platform,
        "standard_paths": list(sys.path),
        "builtin_modules": sys.builtin_module_names,
        "site_paths": _site_paths(),
    }


def _site_paths() -> list[str]:
    """Return the folders that `site` would add. Its `main` would also run the code in their start-up files."""
    folder = os.path.dirname(os.path.abspath(sys.executable))
    settings = [os.path.join(each, "pyvenv.cfg") for each in (folder, os.path.dirname(folder))]
    paths = [site.getusersitepackages(), *site.getsitepackages([sys.base_prefix, sys.base_exec_prefix])]
    if found := next(filter(os.path.isfile, settings), None):
        with open(found, encoding="utf-8") as file:
            shares = re.findall(r"(?im)^\s*include-system-site-packages\s*=\s*(\w+)", file.read()) or ["true"]
        sys.prefix = sys.exec_prefix = os.path.dirname(folder)  # Debian's `site` looks at these
        paths = site.getsitepackages([sys.prefix]) + (paths if shares[-1].lower() == "true" else [])
    return [path for path in dict.fromkeys(paths) if os.path.isdir(path)]


def has(module: str, name: str) -> bool | None:
    """Tell whether a standard module has an attribute or a submodule, or None if it cannot be imported to see."""
    dotted = f"{module}.{name}"
    if _NOT_HARMLESS.intersection(dotted.split(".")):
        return None
    warnings.simplefilter("ignore")
    try:
        loaded = importlib.import_module(module)
    except ImportError:
        return None
    try:
        return hasattr(loaded, name) or bool(importlib.import_module(dotted))
    except ImportError as error:
        return error.name != dotted


if __name__ == "__main__":
    print(json.dumps(has(*sys.argv[1:]) if sys.argv[1:] else describe()))
