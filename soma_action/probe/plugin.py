"""The pytest plugin: it reports the collection, leaves fork servers behind, and has the wanted tests run.

Three moments of the first run are frozen as servers. `cold` is just before any changed file is loaded, `warm` is
after collection, and `primed` is a warm fork in which the session's fixtures have been set up.
"""

from __future__ import annotations

import contextlib
import gc
import os
import time
from collections import Counter
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from . import adjustments
from .channel import can_fork, serve_forks, shared_descriptors
from .failures import describe
from .names import family, find_again
from .run import Run
from .swap import LiveFunctions, Unswappable
from .tester import Tester

Wrapper = Generator[None, Any, None]


class Plugin:
    def __init__(self, run: Run) -> None:
        self.tester = Tester(run)
        self._run = run
        self._servers = dict(run.request.servers)
        self._descriptors = shared_descriptors()
        self._config: pytest.Config | None = None
        self._wanted = self._wanted_paths()
        self._live: LiveFunctions | None = None
        adjustments.redirect_bytecode(run)
        run.loading.before_target = self._leave_cold_server
        run.loading.keep_bytecode(run.request.trial)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Wrapper:
        self._config = early_config
        adjustments.neutralise(early_config.known_args_namespace)
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Wrapper:
        adjustments.neutralise(config.option)
        adjustments.redirect_files(config, self._run)
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        return None if self._is_wanted(collection_path) else True

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> pytest.CollectReport | None:
        """A cold fork learns which files it needs only after their folder has been listed."""
        path = collector.path
        if not isinstance(collector, pytest.File) or self._is_wanted(path) or collector.session.isinitpath(path):
            return None
        return pytest.CollectReport(collector.nodeid, "passed", None, [])

    def pytest_exception_interact(self, node: Any, call: Any, report: Any) -> None:
        if report.when == "collect":
            failure = describe(call.excinfo.value, report, self._run.tree)
            self._run.channel.send("uncollectable", name=self._name(node), path=self._path(node.path), failure=failure)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        run = self._run
        if session.config.option.collectonly:
            raise pytest.UsageError("--collect-only runs no test")
        self._close_servers("cold")
        run.loading.keep_bytecode(False)
        if run.request.only:
            session.items[:] = filter(self._is_kept, session.items)
        names = [self._name(item) for item in session.items]
        warm = "warm" in self._servers and can_fork(self._descriptors)
        self._report_collection(session, names, warm)
        if warm and self._serve("warm"):
            self._serve_trial(session)
        self._close_servers(*self._servers)
        if run.request.servers:
            run.channel.wait()  # what collection wrote is set apart from what the tests will write
            run.use_temp(f"{run.request.scratch}/tmp")
            run.request.save()
        tests = run.request.tests
        found = range(len(names)) if tests is None else find_again(((name, nth) for _, name, nth in tests), names)
        self.tester.run_tests(session, [(step, session.items[at]) for step, at in enumerate(found) if at is not None])
        if run.request.servers:
            run.channel.wait()  # the servers' forks still need whatever pytest would now tear down
        gc.freeze()  # pytest's closing collections would walk the whole heap
        return True

    def _report_collection(self, session: pytest.Session, names: list[str], warm: bool) -> None:
        run, items = self._run, [] if self._run.request.trial else session.items
        paths = {file: self._path(file) for file in {item.path for item in items}}
        run.channel.send(
            "collected",
            names=names if items else [],
            places=[(paths[item.path], item.location[1]) for item in items],
            points=run.take_points(),
            footprint=run.footprint() if items else None,
            sizes={self._path(file): size for file, size in Counter(item.path for item in session.items).items()},
            warm=warm,
            seconds=time.process_time(),
        )

    def _leave_cold_server(self) -> None:
        """A fork of this moment is as good as a fresh process, if nothing has happened outside the process yet."""
        run = self._run
        is_fresh = run.tracer and not run.tracer.has_met_a_target and not run.guard.touches
        if "cold" in self._servers and is_fresh and can_fork(self._descriptors) and self._serve("cold"):
            self._wanted = self._wanted_paths()
            run.loading.keep_bytecode(True)
            run.allow(run.request.seconds[0])
        self._close_servers("cold")

    def _serve(self, lane: str) -> bool:
        """Leave a server behind. Return True in each of its forks, which has then taken over its own request."""
        run = self._run

        def prepare() -> None:
            run.pause()
            self._close_servers(*(other for other in self._servers if (lane, other) != ("warm", "primed")))
            if lane != "cold":
                self._live = LiveFunctions(self._live.targets if self._live else run.targets)

        counts = run.guard.touches, run.guard.programs
        if not (channel := serve_forks(self._servers.pop(lane), prepare)):
            run.guard.touches, run.guard.programs = counts  # that fork was ours
            return False
        run.begin(channel, channel.receive())
        if self._config:
            adjustments.redirect_files(self._config, run)
            adjustments.separate_capture(self._config)
        return True

    def _serve_trial(self, session: pytest.Session) -> None:
        request = self._run.request
        try:
            if request.primers:
                self._prime(session)
                return
            for swap in request.swaps:
                if self._live and self._live.swap(*swap):
                    request.note("loaded", request.targets[swap[0]][0])
            steps = [(step, session.items[test[0]]) for step, test in enumerate(request.tests or ())]
            self.tester.run_tests(session, steps)
        except Unswappable:
            request.note("unswappable")
        except SyntaxError:
            request.note("invalid")
        finally:
            os._exit(0)

    def _prime(self, session: pytest.Session) -> None:
        """Forks can share a fixture only if all of it lies in memory."""
        run, descriptors = self._run, shared_descriptors()
        run.allow(run.request.seconds[0])
        adjustments.set_up_fixtures(session, run.request.primers)
        run.allow(0)
        if not run.guard.touches and can_fork(descriptors):
            points, footprint = run.take_points(), run.footprint()
            if self._serve("primed"):
                self._serve_trial(session)
            run.channel.send(
                "collected", names=[], places=[], points=points, footprint=footprint, sizes={}, warm=True, seconds=0
            )

    def _close_servers(self, *lanes: str) -> None:
        for lane in lanes:
            with contextlib.suppress(KeyError):
                os.close(self._servers.pop(lane))

    def _wanted_paths(self) -> set[Path] | None:
        if (files := self._run.request.files) is None:
            return None
        paths = {Path(self._run.tree, file) for file in files}
        return paths | {folder for path in paths for folder in path.parents}

    def _is_wanted(self, path: Path) -> bool:
        wanted = self._wanted
        return wanted is None or path.name == "__init__.py" or path in wanted or path.resolve() in wanted

    def _is_kept(self, item: pytest.Item) -> bool:
        functions = self._run.request.only.get(self._path(item.path))
        return functions is None or family(item.nodeid).rpartition("::")[2] in functions

    def _name(self, node: Any) -> str:
        return str(node.config.cwd_relative_nodeid(node.nodeid))

    def _path(self, file: Path) -> str:
        return os.path.relpath(os.path.join(os.path.realpath(file.parent), file.name), self._run.tree)
