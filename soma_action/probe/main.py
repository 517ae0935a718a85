"""`python -m _soma_probe.main DESCRIPTOR [--preload]`: behave as `python -m pytest` does, under Soma's direction."""

from __future__ import annotations

import importlib.util
import os
import sys

from .channel import Channel
from .request import Request
from .run import Run
from .targets import Targets, loaded_files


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
    run = Run(channel, request)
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
    plugin = Plugin(run)
    return pytest.main(request.args, plugins=[plugin, plugin.tester])


def _loaded_too_early(request: Request) -> bool:
    """The project may be one that pytest itself imports."""
    return "--preload" in sys.argv and any(map(Targets(request).locate, loaded_files()))


if __name__ == "__main__":
    sys.exit(main())
