"""Call a use case without holding up the protocol: a short one in a thread, a long one in a worker process."""

import itertools
import json
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import anyio
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError

_HEARTBEAT, _TO_CLEAN_UP = 5, 10
_LONGEST_LINE = 1 << 30


async def in_thread[T](folder: Path, use_case: Callable[[Path], T]) -> T:
    """`use_case` is given the repository's root."""

    def call() -> T:
        from soma_action.entry.mcp.failures import told
        from soma_action.system.repository import find_root

        try:
            return use_case(find_root(folder))
        except Exception as error:
            raise ToolError(told(error)) from None

    return await anyio.to_thread.run_sync(call)


async def in_worker(folder: Path, context: Context, job: str, **arguments: Any) -> Any:
    """Run one of `jobs.JOBS`. Closing the worker's stdin stops it, so it also stops if this process is killed."""
    # -P keeps the project's files off sys.path. In a session of its own, it outlives a signal to our group.
    command = [sys.executable, "-P", "-m", "soma_action.entry.mcp.worker"]
    try:
        process = await anyio.open_process(command, cwd=folder, stderr=None, start_new_session=True)
    except OSError as error:
        raise ToolError(f"Cannot work in {folder}: {error.strerror}.\nStart `soma mcp` again.") from None
    assert process.stdin
    try:
        await process.stdin.send(json.dumps({"job": job, "arguments": arguments}).encode() + b"\n")
        return await _outcome(process, context)
    except anyio.IncompleteRead, anyio.BrokenResourceError:
        raise ToolError("Soma's worker ended without an answer.\nSee the server's log, and try again.") from None
    finally:
        with anyio.CancelScope(shield=True):
            await _stop(process)


async def _outcome(process: Process, context: Context) -> Any:
    """Progress is repeated through a silence, for clients that time out without it."""
    assert process.stdout
    lines, event = BufferedByteReceiveStream(process.stdout), {"progress": "Starting"}
    for step in itertools.count(1):
        if "progress" not in event:
            break
        await context.report_progress(step, message=event["progress"])
        with anyio.move_on_after(_HEARTBEAT):
            event = json.loads(await lines.receive_until(b"\n", _LONGEST_LINE))
    if "error" in event:
        raise ToolError(event["error"])
    return event["result"]


async def _stop(process: Process) -> None:
    assert process.stdin
    with suppress(OSError, anyio.BrokenResourceError):
        await process.stdin.aclose()
    with anyio.move_on_after(_TO_CLEAN_UP):
        await process.wait()
    if process.returncode is None:
        process.kill()  # the engine's reaper does the rest
    await process.aclose()
