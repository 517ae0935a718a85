"""Ask an interpreter whether files compile. Nothing in them runs."""

import json
import subprocess
from pathlib import Path

from soma_action.analysis.source import Source
from soma_action.model.errors import UserError

_SCRIPT = """
import json, sys
errors = []
for text in json.load(sys.stdin):
    try:
        compile(text.encode("latin-1"), "file", "exec", dont_inherit=True)
        errors.append(None)
    except (SyntaxError, ValueError) as error:
        errors.append([getattr(error, "lineno", 1) or 1, getattr(error, "msg", str(error))])
    except (RecursionError, MemoryError):
        errors.append([1, "it is nested too deeply"])
print(json.dumps(errors))
"""


def syntax_errors(python: Path, sources: list[Source]) -> list[tuple[int, str] | None]:
    """Return the line and the message of each source's error, if it has one."""
    if not sources:
        return []
    texts = json.dumps([source.data.decode("latin-1") for source in sources])
    command = [str(python), "-I", "-S", "-W", "ignore", "-c", _SCRIPT]
    try:
        done = subprocess.run(command, input=texts, capture_output=True, text=True, errors="replace", check=True)
        return [tuple(error) if error else None for error in json.loads(done.stdout)]
    except OSError, ValueError, subprocess.CalledProcessError:
        remedy = "Give the project's interpreter, 3.9 or later, with `--python PATH`."
        raise UserError(f"{python} does not work as a Python interpreter.", remedy) from None
