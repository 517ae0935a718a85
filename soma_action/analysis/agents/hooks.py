"""Read an agent's hook event, and put a reply in its words."""

import json
from typing import Literal, NamedTuple

from soma_action.analysis.agents.tools import Json, ended, step_of
from soma_action.model.errors import UserError
from soma_action.model.steps import Reply, Step

Kind = Literal["before", "after", "failed", "compacting"]

_EVENTS: dict[str, dict[str, Kind]] = {
    "claude": {
        "PreToolUse": "before",
        "PostToolUse": "after",
        "PostToolUseFailure": "failed",
        "PreCompact": "compacting",
    },
    "cursor": {
        **dict.fromkeys(["preToolUse", "beforeShellExecution", "beforeReadFile"], "before"),
        **dict.fromkeys(["postToolUse", "afterShellExecution", "afterFileEdit"], "after"),
        "postToolUseFailure": "failed",
        "preCompact": "compacting",
    },
    "gemini": {"BeforeTool": "before", "AfterTool": "after", "PreCompress": "compacting"},
}
_IMPLIED_TOOLS = {
    "beforeShellExecution": "Shell",
    "afterShellExecution": "Shell",
    "beforeReadFile": "Read",
    "afterFileEdit": "Edit",
}
"""These events of Cursor's hold the tool's input themselves."""
NO_OBJECTION = '{"permission": "allow"}\n'
"""For Cursor, which then goes on to its own question to the person."""
_CANNOT_ASK = "This needs a person's consent, which cannot be asked for here. Ask them to do it, or find another way."


class Event(NamedTuple):
    agent: str
    name: str
    kind: Kind
    session: str
    step: Step
    subagent: str
    """It shares the session, but has heard nothing of what was said there."""


def event_of(agent: str, data: bytes, folder: str) -> Event | None:
    """Return None for an event that is none of Soma's business."""
    try:
        said = json.loads(data)
        name = said["hook_event_name"]
    except ValueError, TypeError, KeyError:
        problem = "The input is not a JSON object with a `hook_event_name`."
        raise UserError(problem, f"`soma hook` is for an agent to call. Run `soma install {agent}`.") from None
    if not (kind := _EVENTS[agent].get(name)):
        return None
    folder = said.get("cwd") or next(iter(said.get("workspace_roots") or ()), folder)
    tool, given = _IMPLIED_TOOLS.get(name), said
    if not tool:
        tool, given = said.get("tool_name"), said.get("tool_input")
    if not (step := Step(folder) if kind == "compacting" else step_of(tool or "", given, folder)):
        return None
    if kind in ("after", "failed"):
        step = ended(step, said.get("tool_response") or said.get("tool_output") or said, failed=kind == "failed")
    session = str(said.get("conversation_id") or said.get("session_id") or "")
    return Event(agent, name, kind, session, step, str(said.get("agent_id") or ""))


def answer(event: Event, reply: Reply) -> str:
    """Claude is never told `allow`, which would skip its own question to the person."""
    can_ask = event.agent == "claude" or event.name == "beforeShellExecution"
    decision = "deny" if reply.objections or (reply.questions and not can_ask) else "ask" if reply.questions else None
    reason = _joined(reply.objections or [*reply.questions, *[_CANNOT_ASK] * (decision == "deny")])
    warning, advice = _joined(reply.warnings), _joined(reply.advice)
    said: Json
    if event.agent == "cursor":
        said = {"permission": decision, "user_message": _joined([reason, warning]), "agent_message": reason}
        said["additional_context"] = advice
        if event.kind == "before" and _filled(said):
            said["permission"] = decision or "allow"
    else:
        own = {"additionalContext": advice}
        said = {"systemMessage": warning}
        if event.agent == "claude":
            own |= {"permissionDecision": decision or "", "permissionDecisionReason": reason}
        else:
            said |= {"decision": decision, "reason": reason}
        said["hookSpecificOutput"] = _filled(own) and {"hookEventName": event.name, **_filled(own)}
    return json.dumps(_filled(said)) + "\n" if _filled(said) else ""


def _joined(parts: list[str]) -> str:
    return "\n\n".join(dict.fromkeys(filter(None, parts)))


def _filled(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value}
