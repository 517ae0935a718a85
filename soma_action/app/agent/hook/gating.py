"""Decide what stands in the way of a step."""

import os
import re
import zlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from soma_action.app.agent.hook.scene import Scene
from soma_action.model.steps import WHOLE, Reply
from soma_action.rules.conduct import Conduct, add, sort_of
from soma_action.rules.handbook import Barrier, Entry, Handbook, holds

if TYPE_CHECKING:
    from soma_action.app.agent.hook.checking import Breach

_POLICY = (
    r"/(\.soma(/|$)|\.(claude|cursor|gemini|husky)$|\.(claude|gemini)/settings[^/]*\.json$|\.cursor/hooks\.json$"
    r"|\.git/(soma|hooks)(/|$)|\.husky/pre-commit$|\.pre-commit-config\.ya?ml$|\.github/workflows/soma[^/]*$)"
)
_MAX_POST_BYTES = 1 << 20


class Gatekeeper:
    def __init__(self, handbook: Handbook, scene: Scene, conduct: Conduct, reply: Reply) -> None:
        self._handbook, self._scene, self._conduct, self._reply = handbook, scene, conduct, reply

    def before(self, breaches: list[Breach], session: str, subagent: str) -> None:
        scene, conduct, reply = self._scene, self._conduct, self._reply
        if not (scene.step.writes or scene.shell):
            for read in (each for each in scene.reads if os.path.isfile(f"{scene.desk.root}/{each.path}")):
                conduct.note_read(read)
            return
        policy = [each for each in scene.targets if _is_policy(each)]
        reply.questions.extend(f"This changes Soma's rules or hooks: {each}." for each in policy[:1])
        reply.questions.extend(f"This command {each}." for each in self._dangers())
        if self._handbook.fault and not policy:
            reply.objections.append(f"Soma cannot hold this step to the rules. {self._handbook.fault}")
        if conduct.is_stuck and any(scene.step.writes or sort_of(each) != "other" for each in scene.written):
            reply.objections.append(_wait_for_diagnosis(conduct, session))
        gated = {each.read for entry in self._handbook.entries for each in entry.barriers if each.after}
        conduct.owed = {path: why for path, why in conduct.owed.items() if path in gated and not self._has_read(path)}
        if not (scene.reads and scene.shell and scene.shell.only_looks):
            reply.objections.extend(self._unread(path, why) for path, why in conduct.owed.items())
        self._weigh(breaches)
        for entry, barrier in self._barriers(after=False):
            self._stop_at(entry, barrier, subagent)
        for path in (each for each in scene.written if os.path.isfile(f"{scene.desk.root}/{each}")):
            add(conduct.present, path)

    def keep_advice(self, breaches: list[Breach]) -> None:
        """For an agent that hears advice only after a step. The words quote code, so only the rules are kept."""
        for write in self._scene.texts:
            self._conduct.untold.pop(write.path, None)
        for breach in (each for each in breaches if each.effect == "tell"):
            add(self._conduct.untold.setdefault(breach.path, []), breach.entry.id)

    def after(self) -> None:
        for path in self._scene.written:
            if rules := self._conduct.untold.pop(path, None):
                briefs = {each.id: each.brief for each in self._handbook.entries if each.id in rules}
                self._reply.advice.append("\n".join([f"What was written to `{path}` does not pass:", *briefs.values()]))
        for entry, barrier in self._barriers(after=True):
            self._note(entry)
            if barrier.mode == "warn":
                self._reply.warnings.append(f"Soma: {barrier.text}")
            elif barrier.mode == "remind" or not barrier.read:
                self._reply.advice.append(f"Now that this has run: {barrier.text}")
            elif not self._has_read(barrier.read):
                self._conduct.owed[barrier.read] = barrier.text
                self._reply.advice.append(self._unread(barrier.read, barrier.text))

    def _dangers(self) -> Iterator[str]:
        if not (shell := self._scene.shell):
            return
        from soma_action.rules.shell import is_vote

        yield from (clause for kind, clause in shell.dangers.items() if kind not in self._handbook.unasked)
        for path in (path for each in shell.posts for path in self._scene.expanded(each) if os.path.isfile(path)):
            with open(path, errors="replace") as file:
                if is_vote(file.read(_MAX_POST_BYTES)):
                    yield "posts a `/soma` vote, which only a person may cast"

    def _weigh(self, breaches: list[Breach]) -> None:
        """A write that is let through by a suppression has not been mended."""
        for breach in breaches:
            self._note(breach.entry)
            stopped = self._conduct.stopped.setdefault(breach.path, [])
            if breach.effect == "stop":
                self._reply.objections.append(breach.text)
                add(stopped, breach.entry.id)
                continue
            stopped[:] = [each for each in stopped if each != breach.entry.id]
            {"ask": self._reply.questions, "tell": self._reply.advice}.get(breach.effect, []).append(breach.text)

    def _barriers(self, *, after: bool) -> Iterator[tuple[Entry, Barrier]]:
        scene = self._scene
        for entry, barrier in ((rule, each) for rule in self._handbook.entries for each in rule.barriers):
            paths = [*scene.written, *scene.inside] if barrier.paths and not after else ()
            if any(holds(barrier.paths, path) for path in paths):
                yield entry, barrier
            elif scene.shell and (commands := barrier.after if after else barrier.command):
                from soma_action.rules.shell import fires

                if any(fires(each, scene.shell) for each in commands):
                    yield entry, barrier

    def _stop_at(self, entry: Entry, barrier: Barrier, subagent: str) -> None:
        self._note(entry)
        if barrier.mode == "warn":
            self._reply.warnings.append(f"Soma: {barrier.text}")
        elif barrier.mode == "remind":
            attempt = barrier.text, self._scene.step.writes, self._scene.step.command, subagent
            if add(self._conduct.reminded, zlib.crc32(ascii(attempt).encode())):
                see = f" See `{barrier.read}`." * (barrier.read not in ("", entry.path))
                self._reply.objections.append(f"{barrier.text}{see} If this step is still right, repeat it exactly.")
        elif not barrier.read:
            self._reply.objections.append(f"{barrier.text} Only a person may take this step.")
        elif not self._has_read(barrier.read):
            self._reply.objections.append(self._unread(barrier.read, barrier.text))

    def _note(self, entry: Entry) -> None:
        if entry.id:
            self._conduct.scope[entry.id] = entry.version
            add(self._conduct.fired, entry.id)

    def _has_read(self, path: str) -> bool:
        file, reach = f"{self._scene.desk.root}/{path}", self._conduct.read.get(path, 0)
        if not reach or not os.path.isfile(file):
            return False
        with open(file, "rb") as lines:
            return reach == WHOLE or reach >= sum(1 for _ in lines)

    def _unread(self, path: str, why: str) -> str:
        if os.path.isfile(f"{self._scene.desk.root}/{path}"):
            return f"{why} Read all of `{path}` before you go on."
        return f"{why} It needs `{path}` to be read, and there is no such file. Ask the person to mend the gate."


def _is_policy(path: str) -> bool:
    return "/." in path and bool(re.search(_POLICY, path.lower()))


def _wait_for_diagnosis(conduct: Conduct, session: str) -> str:
    return (
        f"The tests passed at the first try after {sum(conduct.recent)} of your last {len(conduct.recent)} writes "
        "of code. Read the failures and find their cause. Writes wait until you have recorded it: "
        f"soma diagnose --session {session} 'the cause, and what you will do differently'"
    )
