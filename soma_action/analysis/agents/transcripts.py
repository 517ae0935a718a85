"""Read the steps that have ended out of an agent's transcript. What they wrote is dropped as it is read."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple

from soma_action.analysis.agents.tools import Json, ended, step_of
from soma_action.model.errors import UserError
from soma_action.model.steps import Replacement, Step, Write

_OUTPUT_KEPT = 4000
_CLAUDE_ASIDES = ("summary", "file-history-snapshot", "queue-operation")
_EXIT = re.compile(r"(?im)^(?:Error: )?(?:Exit code|Signal):? \w")
"""A command that failed has this. One that was refused has not."""


class Call(NamedTuple):
    session: str
    id: str
    at: float
    folder: str
    """The agent's own, or empty if that is not recorded."""
    step: Step
    overwrote: bool


class Transcript:
    """Give it each line in turn. `session` and `at` stand in where the lines name none."""

    def __init__(self, session: str, at: float) -> None:
        self.calls: dict[str, Call] = {}
        self.is_recognised = False
        self.unreadable = 0
        self.project_hash = ""
        """Gemini records only the SHA-256 of its folder."""
        self.session, self._at, self._folder = session, at, ""
        self._waiting: dict[str, Call] = {}

    def read(self, line: str) -> None:
        try:
            self._record(json.loads(line))
        except ValueError, TypeError, AttributeError, KeyError, OverflowError, RecursionError, UserError:
            self.unreadable += 1

    def _record(self, record: Json) -> None:
        session, kind = record.get("sessionId") or record.get("session_id"), record.get("type")
        self.session = str(session or self.session)
        self._folder = str(record.get("cwd") or self._folder)
        self._note_time(record)
        if session and "projectHash" in record:
            self.is_recognised, self.project_hash = True, str(record["projectHash"])
        if self.project_hash:
            for message in record.get("$set", record).get("messages") or [record]:
                self._gemini(message)
        elif session and kind in ("user", "assistant", "system"):
            self.is_recognised = True
            self._claude(record)
        elif record.get("role") in ("user", "assistant") and "message" in record:
            self.is_recognised = True
            self._cursor(record)
        self.is_recognised |= kind in _CLAUDE_ASIDES

    def _claude(self, record: Json) -> None:
        for use in _blocks(record, "tool_use"):
            if call := self._call(use["id"], use["name"], use.get("input")):
                self._waiting[call.id] = call
        for result in _blocks(record, "tool_result"):
            if call := self._waiting.pop(result["tool_use_id"], None):
                own = record.get("toolUseResult") or record.get("tool_use_result")
                own, text = own if isinstance(own, dict) else {}, _text(result.get("content"))
                call = call._replace(overwrote=own.get("type") == "update")
                self._end(call, {"output": text} | own, text, failed=bool(result.get("is_error")))

    def _gemini(self, message: Json) -> None:
        """A message is written again whenever it grows."""
        self._note_time(message)
        for use in message.get("toolCalls") or ():
            self._note_time(use)
            if use.get("status") in ("success", "error") and (call := self._call(use["id"], use["name"], use["args"])):
                text = _text(use.get("result"))
                call = call._replace(overwrote=text.startswith("Successfully overwrote"))
                self._end(call, {"llmContent": text}, text, failed=use["status"] == "error")

    def _cursor(self, record: Json) -> None:
        """It records no results. A file tool is taken to have worked, and a command's end is unknown."""
        for use in _blocks(record, "tool_use"):
            call = self._call(f"{self.session} {len(self.calls)}", use["name"], use.get("input"))
            if call and not call.step.command:
                self._end(call, {}, "", failed=False)

    def _call(self, name: str, tool: str, given: Any) -> Call | None:
        try:
            step = step_of(tool, given, self._folder)
        except UserError:  # the agent's own tool refused it too
            return None
        if not step:
            return None
        writes = (
            Write(each.path, None, (Replacement("", "", False),) * bool(each.replacements)) for each in step.writes
        )
        return Call(self.session, name, self._at, self._folder, step._replace(writes=tuple(writes)), overwrote=False)

    def _end(self, call: Call, response: Json, text: str, *, failed: bool) -> None:
        if not failed or (call.step.command and _EXIT.search(text)):
            step = ended(call.step, response, failed=failed)
            step = step._replace(output=step.output[-_OUTPUT_KEPT:] if step.command else "")
            self.calls.setdefault(call.id, call._replace(at=self._at, step=step))

    def _note_time(self, record: Json) -> None:
        if isinstance(said := record.get("timestamp"), str):
            time = datetime.fromisoformat(said)
            self._at = time.replace(tzinfo=time.tzinfo or UTC).timestamp()


def _blocks(record: Json, kind: str) -> Iterator[Json]:
    content = (record.get("message") or {}).get("content")
    return (each for each in content if each.get("type") == kind) if isinstance(content, list) else iter(())


def _text(content: Any) -> str:
    """Of Claude's blocks, or of Gemini's parts."""
    if isinstance(content, list):
        return "\n".join(map(_text, content))
    if isinstance(content, dict):
        keys = ("text", "functionResponse", "response", "output", "error")
        return _text([content[key] for key in keys if key in content])
    return content if isinstance(content, str) else ""
