"""`python -m bench`: time Soma beside other tools, and replay its results. Run it on an idle machine."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any
from unittest import mock

from bench import scale, summary
from bench.peers import Peers
from bench.projects import Project, cases
from bench.replay import replay

_ROOT = Path(__file__).parent.parent
_ROUNDS, _LONG_SECONDS = 3, 20


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("only", nargs="*", metavar="CHANGE", help="default: all of speed.toml and healthy.toml")
    parser.add_argument("--work", type=Path, default=Path.home() / ".cache/soma-bench", help="for builds and results")
    parser.add_argument(
        "--limit", type=float, default=60, metavar="SECONDS", help="for a peer; Soma's budget is twice it"
    )
    arguments = parser.parse_args()
    work = arguments.work.resolve()
    soma = _install(work / "soma")
    # A child's peak memory starts from its parent's, so that is measured while this process is still small.
    results: dict[str, Any] = {"changes": {}, "static": scale.static(soma, work)}
    for corpus in ("speed", "healthy"):
        for case in (each for each in cases(corpus) if each["name"] in (arguments.only or [each["name"]])):
            print(case["name"], file=sys.stderr, flush=True)
            project = Project(case, work / case["name"])
            peers = Peers(case, work / f"{case['name']}-peers", arguments.limit)
            results["changes"][case["name"]] = {"corpus": corpus} | _measure(soma, project, peers, arguments.limit)
            (work / "results.json").write_text(json.dumps(results, indent=1))
    results["prose"] = scale.prose(soma, Project(cases("speed")[0], work / cases("speed")[0]["name"]).repo)
    (work / "results.json").write_text(json.dumps(results, indent=1))
    print(summary.tables(results))
    summary.chart(results, work / "performance.svg")
    return int(not all(one["agrees"] for each in results["changes"].values() for one in each["replays"]))


def _install(folder: Path) -> Path:
    """Time Soma as users get it: from a wheel, with bytecode."""
    subprocess.run(["uv", "venv", "-q", "--allow-existing", "--python", sys.executable, folder], check=True)
    options = ["--compile-bytecode", "--reinstall-package", "soma-action", "--python", folder]
    subprocess.run(["uv", "pip", "install", "-q", *options, _ROOT], check=True)
    return folder / "bin/soma"


def _measure(soma: Path, project: Project, peers: Peers, limit: float) -> dict[str, Any]:
    """Short runs are made three times, by turns, and their medians kept."""
    project.pytest()
    plain, ours, budget = [], [], f"--budget={2 * limit}"
    while len(ours) < _ROUNDS and not (ours and ours[0].seconds > _LONG_SECONDS):
        plain.append(project.pytest().seconds)
        ours.append(project.soma(soma, "--no-cache", budget))
    report = json.loads(ours[0].output)
    mutants = report["mutation"]["mutants"]
    (project.folder / "report.json").write_text(ours[0].output)
    result = {
        "verdict": report["verdict"],
        "mutants": sum(each["status"] not in ("skipped", "uncovered") for each in mutants),
        "pytest": statistics.median(plain),
        "soma": {"seconds": sorted(ours)[len(ours) // 2].seconds, "is_cut": "budget was spent" in ours[0].output},
        "again": {"failure": "not run"},
        "diff_cover": peers.diff_cover(),
        "fermut": peers.fermut(),
        "catchscore": peers.catchscore(),
        "replays": replay(project, mutants),
    }
    if mutants and ours[0].seconds < limit:
        with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, XDG_CACHE_HOME=cache):
            first, again = project.soma(soma), project.soma(soma)
        assert json.loads(again.output)["mutation"] == json.loads(first.output)["mutation"]
        everything = sorted(project.soma(soma, "--no-cache", "--mutants=all", budget) for _ in ours)[len(ours) // 2]
        result["again"], result["all"] = {"seconds": again.seconds}, {"seconds": everything.seconds}
        result["mutmut"] = peers.mutmut(json.loads(everything.output)["mutation"]["mutants"])
    return result


if __name__ == "__main__":
    sys.exit(main())
