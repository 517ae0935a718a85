"""The pytest plugin: it reports the collection, leaves a warm server behind, and runs the tests it is asked to."""

from __future__ import annotations

import contextlib
import gc
import os
import sys
import time
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from . import adjustments
from .channel import Channel, can_fork, serve_forks, shared_descriptors
from .failures import describe
from .names import find_again
from .run import Run, peak_memory
from .swap import LiveFunctions, Unswappable

Wrapper = Generator[None, Any, None]
# These talk to a server from C, where no audit hook sees them.
_NATIVE_CLIENTS = {"psycopg2", "psycopg", "MySQLdb", "pyodbc", "oracledb", "zmq", "grpc", "pylibmc", "duckdb", "lmdb"}


class Plugin:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._descriptors = shared_descriptors()
        self._tree = run.request.base or run.request.root
        self._wanted = {Path(self._tree, file) for file in run.request.files or ()}
        self._wanted |= {folder for file in self._wanted for folder in file.parents}
        self._errors: dict[str, BaseException] = {}
        self._reports: list[Any] = []
        self._wide_setup = 0.0
        self._live: LiveFunctions | None = None
        adjustments.redirect_bytecode(run)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Wrapper:
        adjustments.neutralise(early_config.known_args_namespace)
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Wrapper:
        adjustments.neutralise(config.option)
        adjustments.redirect_files(config, self._run)
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        if self._run.request.files is None or collection_path.name == "__init__.py":
            return None
        return None if collection_path in self._wanted or collection_path.resolve() in self._wanted else True

    def pytest_exception_interact(self, node: Any, call: Any, report: Any) -> None:
        if report.when == "collect":
            failure = describe(call.excinfo.value, report, self._tree)
            self._run.channel.send("uncollectable", name=self._name(node), path=self._path(node.path), failure=failure)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: Any) -> Wrapper:
        report = (yield).get_result()
        if report.failed and call.excinfo:
            self._errors.setdefault(report.when, call.excinfo.value)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._reports.append(report)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Wrapper:
        """A trial may have to pay for any wide fixture in its first test."""
        if fixturedef.scope == "function":
            yield
            return
        before = sum(os.times()[:2])
        yield
        self._wide_setup += sum(os.times()[:2]) - before

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        run = self._run
        if session.config.option.collectonly:
            raise pytest.UsageError("--collect-only runs no test")
        names = [self._name(item) for item in session.items]
        warm = "warm" in run.request.servers and can_fork(self._descriptors)
        paths = {file: self._path(file) for file in {item.path for item in session.items}}
        places = [] if run.request.trial else [(paths[item.path], item.location[1]) for item in session.items]
        run.channel.send(
            "collected", names=names, places=places, points=run.take_points(), warm=warm, seconds=time.process_time()
        )
        if warm and (channel := serve_forks(run.request.servers["warm"], self._prepare_server)):
            self._serve_trial(channel, session)
        if run.request.servers:
            run.channel.wait()  # what collection wrote is set apart from what the tests will write
            run.request.temp = os.environ["TMPDIR"] = sys.modules["tempfile"].tempdir = f"{run.request.scratch}/tmp"  # type: ignore[attr-defined]
            run.request.save()
        tests = run.request.tests
        found = range(len(names)) if tests is None else find_again(((name, nth) for _, name, nth in tests), names)
        self._run_tests(session, [(step, session.items[at]) for step, at in enumerate(found) if at is not None])
        if run.request.servers:
            run.channel.wait()  # the servers' forks still need whatever pytest would now tear down
        gc.freeze()  # pytest's closing collections would walk the whole heap
        return True

    def _prepare_server(self) -> None:
        run = self._run
        os.close(run.channel.descriptor)
        if run.tracer:
            run.tracer.stop()
        run.guard.watch(run.request, lambda: None)
        self._live = LiveFunctions(run.request, run.targets)

    def _serve_trial(self, channel: Channel, session: pytest.Session) -> None:
        try:
            request = channel.receive()
            run = self._run = Run(channel, request, self._run.guard)
            adjustments.redirect_bytecode(run)
            adjustments.redirect_files(session.config, run)
            adjustments.separate_capture(session.config)
            for swap in request.swaps:
                if self._live and self._live.swap(*swap):
                    request.note("loaded", request.targets[swap[0]][0])
            self._run_tests(session, [(step, session.items[test[0]]) for step, test in enumerate(request.tests or ())])
        except Unswappable:
            request.note("unswappable")
        except SyntaxError:
            request.note("invalid")
        finally:
            os._exit(0)

    def _run_tests(self, session: pytest.Session, steps: list[tuple[int, pytest.Item]]) -> None:
        run, request = self._run, self._run.request
        for (step, item), following in zip(steps, [*(item for _, item in steps[1:]), None]):
            if request.trial:
                adjustments.skip_explaining(item)
                if request.tests and request.tests[step][0] in request.exclusive:
                    run.share()
                run.allow(request.seconds[step + 1])
            else:
                run.shared = False
            if request.twice:
                self._run_one(item, item.parent)
                run.take_points()
            result = self._run_one(item, following)
            points = run.take_points() if run.tracer or not request.trial else []
            run.channel.send("result", step=step, points=points, shared=run.shared, **result)
            if request.trial and result["outcome"] == "failed":
                with contextlib.suppress(Exception):
                    adjustments.tear_down(session)
                break
        run.allow(0)
        native = any(name in sys.modules for name in _NATIVE_CLIENTS)
        run.channel.send("done", wide_setup=self._wide_setup, memory=peak_memory(), native_client=native)

    def _run_one(self, item: pytest.Item, following: Any) -> dict[str, Any]:
        self._errors, self._reports = {}, []
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        reports = self._reports
        result: dict[str, Any] = {"outcome": "passed", "seconds": sum(report.duration for report in reports)}
        if failed := next((report for report in reports if report.failed), None):
            result.update(outcome="failed", failure=describe(self._errors.get(failed.when), failed, self._tree))
        elif not reports:
            result.update(outcome="failed", failure={"kind": "Silence", "message": "it never reported", "text": ""})
        elif any(report.skipped and not hasattr(report, "context") for report in reports):  # not just a subtest
            result["outcome"] = "xfailed" if any(hasattr(report, "wasxfail") for report in reports) else "skipped"
        return result

    def _name(self, node: Any) -> str:
        return str(node.config.cwd_relative_nodeid(node.nodeid))

    def _path(self, file: Path) -> str:
        return os.path.relpath(os.path.join(os.path.realpath(file.parent), file.name), self._tree)
