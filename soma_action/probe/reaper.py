"""`python -m _soma_probe.reaper SCRATCH`: clean up after a check, even one that was ended by SIGKILL.

It reads lines such as `+123` and `-123`, which name process groups as they start and end, until Soma hangs up.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import sys

from . import journal


def main(scratch: str) -> None:
    groups: set[int] = set()
    for line in sys.stdin:
        (groups.add if line[0] == "+" else groups.discard)(abs(int(line)))
    for target in (*(-group for group in groups), *_strays(scratch)):
        with contextlib.suppress(OSError):
            os.kill(target, signal.SIGKILL)
    for run in sorted((name for name in os.listdir(scratch) if name.isdigit()), key=int, reverse=True):
        journal.restore(f"{scratch}/{run}")
    shutil.rmtree(scratch, ignore_errors=True)


def _strays(scratch: str) -> list[int]:
    """Find processes that left their group, by the environment that they inherited. Only Linux shows it."""
    strays = []
    for pid in filter(str.isdigit, os.listdir("/proc") if os.path.isdir("/proc") else ()):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/environ", "rb") as file:
            if os.fsencode(f"={scratch}/") in file.read():
                strays.append(int(pid))
    return strays


if __name__ == "__main__":
    main(sys.argv[1])
