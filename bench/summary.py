"""Turn a run's measurements into tables and a chart."""

import statistics
from pathlib import Path
from typing import Any

TOOLS = {"soma": "Soma", "diff_cover": "coverage + diff-cover", "fermut": "fermut", "catchscore": "catchscore"}
Results = dict[str, Any]


def tables(results: Results) -> str:
    changes = results["changes"]
    sections = [_table(["measure", "reached"], _headlines(results))]
    rows = [
        [
            name,
            f"{each['pytest']:.1f}",
            each["mutants"],
            *(_ratio(each[tool], each["pytest"]) for tool in [*TOOLS, "again"]),
        ]
        for name, each in changes.items()
    ]
    sections.append(_table(["change", "pytest, s", "mutants run", *TOOLS.values(), "Soma again, cached"], rows))
    rows = [
        [name, mutmut.get("same", ""), _ratio(mutmut, each["all"]["seconds"])]
        + ([mutmut["survived"], len(mutmut["differing"])] if "seconds" in mutmut else ["", ""])
        for name, each in changes.items()
        if (mutmut := each.get("mutmut"))
    ]
    sections.append(_table(["change", "same mutants", "mutmut / Soma", "mutmut's survivors", "judged otherwise"], rows))
    rows = [[e["edit"], f"{e['files']:,}", f"{e['seconds']:.1f}", f"{e['megabytes']:.0f}"] for e in results["static"]]
    sections.append(_table(["edit", "Python files", "seconds", "MB"], rows))
    return "\n\n".join(sections)


def _headlines(results: Results) -> list[list[str]]:
    changes = results["changes"].values()
    healthy = [each["soma"]["seconds"] / each["pytest"] for each in changes if each["corpus"] == "healthy"]
    rows = [[f"Soma / pytest, median of {len(healthy)} healthy changes", f"{statistics.median(healthy or [0]):.1f}x"]]
    for peer in ("fermut", "catchscore"):
        if ratios := [each[peer]["seconds"] / each["soma"]["seconds"] for each in changes if "seconds" in each[peer]]:
            rows.append(
                [f"{peer} / Soma, median of the {len(ratios)} it completes", f"{statistics.median(ratios):.1f}x"]
            )
    replays = [replay for each in changes for replay in each["replays"]]
    survivors = sum(each["status"] == "survived" for each in replays)
    agreeing = f"{sum(each['agrees'] for each in replays)} of {len(replays)}"
    rows.append([f"replays that agree ({survivors} are survivors)", agreeing])
    return [*rows, ["prose alone / a bare Python start", f"{results['prose']:.1f}x"]]


def _ratio(result: dict[str, Any], seconds: float) -> str:
    return result.get("failure") or f"{'over ' * result.get('is_cut', False)}{result['seconds'] / seconds:.1f}x"


def _table(heads: list[str], rows: list[list[Any]]) -> str:
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in [heads, ["---"] * len(heads), *rows])


def chart(results: Results, file: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    changes = dict(sorted(results["changes"].items(), key=lambda pair: -pair[1]["soma"]["seconds"] / pair[1]["pytest"]))
    axes = Figure(figsize=(8, 5.5), layout="constrained").subplots()
    axes.set(xscale="log", xlabel="time, in plain pytest runs (no mark: the tool gave no result)")
    axes.set_yticks(range(len(changes)), changes)
    for (tool, label), marker in zip(TOOLS.items(), "o|^s", strict=True):
        done = [(row, each) for row, each in enumerate(changes.values()) if "seconds" in each[tool]]
        ratios = [each[tool]["seconds"] / each["pytest"] for _, each in done]
        axes.scatter(ratios, [row for row, _ in done], label=label, marker=marker, s=60, zorder=3 + (tool == "soma"))
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.set_xticks([1, 2, 5, 10, 20, 50, 100])
    axes.grid(color="0.9")
    axes.legend()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "soma"}):
        axes.figure.savefig(file, metadata={"Date": None, "Creator": None} if file.suffix == ".svg" else None)
