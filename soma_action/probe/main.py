"""`python -m _soma_probe.main DESCRIPTOR [--preload]`: behave as `python -m pytest` does, under Soma's direction."""

from __future__ import annotations

import importlib.util
import os
import sys

from .channel import Channel, can_fork, serve_forks, shared_descriptors
from .guard import Guard
from .request import Request
from .run import Run
from .targets import Targets


def main() -> int:
    channel = Channel(int(sys.argv[1]))
    if not importlib.util.find_spec("pytest"):
        channel.send("unfit", problem="has no pytest", python=sys.executable)
        return 1
    if "--preload" in sys.argv:  # while Soma is still reading the change
        import pytest
    request = channel.receive()
    if _loaded_too_early(request):
        channel.send("preloaded")
        return 1
    for descriptor in request.servers.values():
        os.set_inheritable(descriptor, False)
    if "cold" in request.servers and can_fork(shared_descriptors()):
        inherited = [channel.descriptor, request.servers["warm"]]
        if forked := serve_forks(request.servers["cold"], lambda: _close(inherited)):
            channel, request = forked, forked.receive()
    elif "cold" in request.servers:
        os.close(request.servers["cold"])
    run = Run(channel, request, Guard())
    if request.trial:
        run.allow(request.seconds[0])

    import pytest

    if getattr(pytest, "version_tuple", (0,))[0] < 7:
        channel.send(
            "unfit", problem=f"has pytest {pytest.__version__}, and Soma needs 7 or later", python=sys.executable
        )
        return 1
    from .plugin import Plugin

    version = sys.version_info
    channel.send("started", version=version[:3], platform=sys.platform, implementation=sys.implementation.name)
    sys.argv = [os.path.join(os.path.dirname(pytest.__file__), "__main__.py"), *request.args]
    return pytest.main(request.args, plugins=[Plugin(run)])


def _close(descriptors: list[int]) -> None:
    for descriptor in descriptors:
        os.close(descriptor)


def _loaded_too_early(request: Request) -> bool:
    """The project may be one that pytest itself imports."""
    targets = Targets(request)
    files = [getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())]
    return "--preload" in sys.argv and any(targets.locate(file) for file in files if isinstance(file, str))


if __name__ == "__main__":
    sys.exit(main())
