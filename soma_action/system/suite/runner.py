"""Start runs of the project's tests: the traced baseline, plain reruns, runs on the base, and trials."""

import math
import os
import socket
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from soma_action.analysis.change import Change
from soma_action.model.settings import Settings
from soma_action.probe import journal
from soma_action.probe.request import Request
from soma_action.system.environment import extensions
from soma_action.system.suite.checkout import check_out, overlay
from soma_action.system.suite.conversation import Conversation, Preloaded
from soma_action.system.suite.records import Lane, Record, Result
from soma_action.system.suite.sandbox import Sandbox

if TYPE_CHECKING:
    from soma_action.analysis.subjects import Subject

_MOST_RESTARTS = 3
_LEAST_PATIENCE = 30


class Runner:
    """Making one starts the interpreter, which loads pytest while the caller works out what to trace."""

    def __init__(
        self, root: Path, change: Change, settings: Settings, python: Path, progress: Callable[[str], None]
    ) -> None:
        self._root, self._change, self._settings, self._progress = root, change, settings, progress
        self._python, self._started = python, time.time()
        self._sandbox = Sandbox(python, root / settings.directory)
        self.scratch = self._sandbox.scratch
        self._turn = threading.Lock()
        self._serving = threading.Lock()
        self._unsettled: list[str] = []
        self._trees: dict[frozenset[str], Path] = {}
        self._background = ThreadPoolExecutor(1)
        self._first: Conversation | None = None
        self._baseline: Future[Record] = Future()
        self.subjects: Sequence[Subject] = ()
        self.patience = min(settings.test_timeout, max(settings.budget, _LEAST_PATIENCE))
        """Seconds that collection, or any one test, may take."""
        self.base_is_inexact = False
        """A run on the base has had to use compiled code that may be the change's."""
        self._collection_folder, self._folder = self._sandbox.new_folder(), self._sandbox.new_folder()
        self._servers = {lane: socket.socketpair() for lane in get_args(Lane)}
        try:
            self._line = self._spawn_first("--preload")
        except BaseException:
            self.close()
            raise

    def begin(self, subjects: Sequence[Subject], *, footprint: bool = False) -> None:
        """Run the whole suite in the background, tracing the subjects."""
        self.subjects = subjects
        self._baseline = self._background.submit(self._run_baseline, footprint and bool(subjects))

    @property
    def baseline(self) -> Record:
        return self._baseline.result()

    def rerun(self, tests: Sequence[int] | None, sources: dict[str, bytes] | None = None) -> Record:
        """Run some of the baseline's tests again, or all, in a fresh interpreter. `sources` stand in for files."""
        fields = {} if tests is None else self._selection(tests)
        return self._run_through(self._root, fields | self._standing_in(sources or {}))

    def collect(self, paths: Sequence[str]) -> Record:
        """Run no test. By its number, each path is noted as `met` if it is loaded, and as `stranger` if a copy is."""
        targets = {path: (*self._target(number, path)[:2], b"\0") for number, path in enumerate(paths)}
        watch: dict[int, object] = dict.fromkeys(range(len(paths)), ({}, {}))
        return self._run_plainly(self._root, self._request(tests=[], targets=targets, watch=watch))

    def retry(self, tests: Sequence[int], sources: dict[str, bytes]) -> Record:
        """Like `rerun`, but in a fork, which spares the start of pytest. A failure comes without its text."""
        self.settle()
        fields = self._standing_in(sources) | {"seconds": [0] * (len(tests) + 1), "keep_going": True}
        return self.trial(tests, lane="cold", patience=lambda _: self.patience, deadline=math.inf, **fields)

    def on_base(
        self,
        files: Iterable[str] | None,
        *,
        collect_only: bool = False,
        but: frozenset[str] = frozenset(),
        only: dict[str, list[str]] | None = None,
    ) -> Record:
        """Run the tests in these files, or all, on the base, `but` with some changed paths as they are now."""
        self.settle()
        change, tree = self._change, self._tree(but)
        edited = [(file.base, file.head) for file in change.python_files if file.base and file.head]
        edited = [(base, head) for base, head in edited if head not in but]
        fields = {
            "base": str(tree),
            "args": self._base_args(tree),
            "files": None if files is None else sorted(files),
            "only": only or {},
            "tests": [] if collect_only else None,
            # An installed copy of the work tree must load the base's code too.
            "targets": {head: self._target(number, head) for number, (_, head) in enumerate(edited)},
            "sources": {head: change.base.read(base) for base, head in edited},
        }
        return self._run_through(tree, fields)

    def trial(
        self, tests: Sequence[int], *, lane: Lane, patience: Callable[[Record], float], deadline: float, **fields: Any
    ) -> Record:
        """Run tests in a guarded process: a fork of the lane's server, or else a fresh one."""
        request = self._request(**self._selection(tests) | fields, trial=True, **self._shared_state)
        request.temp = request.folder
        line = self._fork(lane) or self._spawn(self._root, request)
        conversation = Conversation(self._sandbox, line, request, self._turn)
        if self.baseline.native_client:
            conversation.take_turn()
        try:
            for _ in conversation.follow(patience, deadline):
                pass
        finally:
            conversation.close(let_pytest_finish=lane == "cold" and conversation.record.shared)
        return conversation.record

    def settle(self) -> None:
        """Undo what the tests have written so far, so that the next run finds the work tree as the first did."""
        while self._unsettled:
            journal.restore(self._unsettled.pop())

    def close(self) -> None:
        try:
            for pair in self._servers.values():
                for end in pair:
                    end.close()
            if self._first and self._baseline.done():
                self._first.close(let_pytest_finish=True)
        finally:
            self._sandbox.close()
            self._background.shutdown()

    @cached_property
    def tracing(self) -> dict[str, Any]:
        """The fields of a request that traces every subject."""
        return {
            "targets": {subject.path: self._target(subject.number, subject.path) for subject in self.subjects},
            "watch": {subject.number: subject.watch_plan() for subject in self.subjects},
        }

    def _run_baseline(self, footprint: bool) -> Record:
        servers = {lane: theirs.fileno() for lane, (_, theirs) in self._servers.items() if self.tracing["targets"]}
        temp = f"{self._collection_folder}/tmp"
        os.mkdir(temp)
        request = self._request(folder=self._folder, temp=temp, servers=servers, footprint=footprint, **self.tracing)
        try:
            record = self._follow_baseline(request)
        except Preloaded:
            self._line.close()
            self._line = self._spawn_first()
            record = self._follow_baseline(request)
        finally:
            for _, theirs in self._servers.values():
                theirs.close()
        self._unsettled.append(self._folder)
        if record.end != "done" and self._first:
            self._first.close(let_pytest_finish=False)
            self._first = None
            self._resume(record, self._root, self.tracing)
        return record

    def _follow_baseline(self, request: Request) -> Record:
        conversation = self._first = Conversation(self._sandbox, self._line, request, self._turn)
        record = conversation.record
        for event in conversation.follow(lambda _: self.patience):
            if event == "collected" and request.servers:
                if os.path.exists(f"{self._folder}/journal"):  # what collection wrote must last as long as its forks
                    os.rename(f"{self._folder}/journal", f"{self._collection_folder}/journal")
                conversation.proceed()
            elif event == "result":
                self._progress(f"Running the tests: {len(record.results):,} of {len(record.names):,}")
        return record

    def _run_through(self, tree: Path, fields: dict[str, Any]) -> Record:
        record = self._run_plainly(tree, self._request(**fields))
        self._resume(record, tree, fields)
        return record

    def _resume(self, record: Record, tree: Path, fields: dict[str, Any]) -> None:
        """A test that ends or hangs the process has failed; the tests after it still get their run."""
        tests = record.identify(range(len(record.names))) if fields.get("tests") is None else fields["tests"]
        latest, steps = record, range(len(tests))
        for restarts in range(_MOST_RESTARTS + 1):
            if not latest.collected or latest.end == "done" or latest.next_step >= len(steps):
                break
            culprit, failure = latest.next_step, latest.abrupt_failure
            record.results[steps[culprit]] = Result("failed", failure=failure)
            steps = steps[culprit + 1 :]
            if not steps or restarts == _MOST_RESTARTS:
                break
            latest = self._run_plainly(tree, self._request(**fields | {"tests": tests[steps[0] :]}))
            record.results |= {steps[step]: result for step, result in latest.results.items()}
            for word, notes in latest.notes.items():
                record.notes.setdefault(word, []).extend(notes)

    def _run_plainly(self, tree: Path, request: Request) -> Record:
        conversation = Conversation(self._sandbox, self._spawn(tree, request), request, self._turn)
        self._unsettled.append(request.folder)
        try:
            for _ in conversation.follow(lambda _: self.patience):
                pass
        finally:
            conversation.close(let_pytest_finish=True)
        return conversation.record

    def _request(self, **fields: Any) -> Request:
        scratch = self.scratch
        os.makedirs(f"{scratch}/tmp", exist_ok=True)
        usual = {"scratch": scratch, "temp": f"{scratch}/tmp", "root": str(self._root), "started": self._started}
        folder = fields.pop("folder", None) or self._sandbox.new_folder()
        return Request(**usual | {"folder": folder, "args": list(self._settings.pytest_args)} | fields)

    def _selection(self, tests: Sequence[int]) -> dict[str, Any]:
        baseline = self.baseline
        return {"tests": baseline.identify(tests), "files": baseline.files_of(tests)}

    def _standing_in(self, sources: dict[str, bytes]) -> dict[str, Any]:
        return {"sources": sources, "targets": {path: self._target(n, path) for n, path in enumerate(sources)}}

    def _target(self, number: int, path: str) -> tuple[int, str, bytes]:
        depth = self._change.head.module_name(path).count(".") + 1 + path.endswith("/__init__.py")
        return number, "/".join(path.split("/")[-depth:]), self._change.head.read(path)

    @cached_property
    def _shared_state(self) -> dict[str, Any]:
        baseline = self.baseline
        return {
            "written": {os.fsdecode(bytes.fromhex(path)) for path in baseline.notes.get("wrote", ())},
            "exclusive": {test for test, result in baseline.results.items() if result.shared},
            "memory": max(2 << 30, 4 * baseline.memory),
        }

    def _tree(self, but: frozenset[str]) -> Path:
        if but not in self._trees:
            tree = self._trees[but] = Path(self.scratch, f"base{len(self._trees) or ''}", self._root.name)
            tree.parent.mkdir()
            check_out(self._root, self._change.base_commit, tree, lambda: self._prepare(tree, but))
            (tree / self._settings.directory).mkdir(parents=True, exist_ok=True)
        return self._trees[but]

    def _prepare(self, tree: Path, but: frozenset[str]) -> None:
        overlay(tree, self._root, but)
        if sources := [path for path in extensions.changed_sources(self._change) if path not in but]:
            self._progress("Building the base's extension modules")
            self.base_is_inexact |= not extensions.build_in(tree, self._root, self._python, sources)

    def _base_args(self, tree: Path) -> list[str]:
        """Leave out the arguments that name a test file which the base does not have yet."""
        here, there = self._root / self._settings.directory, tree / self._settings.directory
        args = [arg.replace(str(self._root), str(tree)) for arg in self._settings.pytest_args]
        files = [arg.partition("::")[0] for arg in args]
        return [
            arg
            for arg, file in zip(args, files, strict=True)
            if os.path.exists(there / file) or not os.path.exists(here / file)
        ]

    def _spawn_first(self, *options: str) -> socket.socket:
        descriptors = tuple(theirs.fileno() for _, theirs in self._servers.values())
        cwd = self._root / self._settings.directory
        return self._sandbox.spawn(cwd, f"{self._folder}/log", *options, descriptors=descriptors)

    def _spawn(self, tree: Path, request: Request) -> socket.socket:
        return self._sandbox.spawn(tree / self._settings.directory, f"{request.folder}/log")

    def _fork(self, lane: Lane) -> socket.socket | None:
        """Ask a server for a fork. A server that never started has closed its end."""
        ours, theirs = socket.socketpair()
        try:
            with theirs, self._serving:
                socket.send_fds(self._servers[lane][0], [b"f"], [theirs.fileno()])
        except OSError:
            ours.close()
            return None
        return ours
