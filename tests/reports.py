"""Reports for the tests of whatever shows one."""

from hypothesis import strategies as st
from msgspec.structs import replace

from soma_action.model.evidence import CoverageTotals, Mutant, Skip, SuiteTotals
from soma_action.model.findings import Finding, Unmeasured
from soma_action.model.report import Mutation, Report

BASE, HEAD = "b45e" * 10, "4ead" * 10

SURVIVOR = Finding(
    id="3f9a1c",
    check="mutation",
    category="tautological_test",
    level="revise",
    path="src/shop/cart.py",
    line=14,
    symbol="shop.cart.total",
    message="The tests kill 1 of 4 mutants of `total`. `test_total` ran this one and still passed.",
    fix="Assert on what `total` returns at the limit.",
    reproduce="soma replay 3f9a1c",
    detail="-    if amount >= FREE_SHIPPING:\n+    if amount > FREE_SHIPPING:",
)
FAILURE = Finding(
    id="77c0de",
    check="tests",
    category="regression",
    level="block",
    path="tests/test_cart.py",
    line=9,
    symbol=None,
    message="`test_empty` passes on the base and fails now.",
    fix="Mend the code, or the test if the new behaviour is meant.",
    reproduce="python -m pytest tests/test_cart.py::test_empty",
    detail="    def test_empty():\n>       assert total([]) == 0\nE       assert 5 == 0",
)
NOTE = replace(
    SURVIVOR,
    id="09ab12",
    check="imports",
    category="unresolved_import",
    level="note",
    path="pyproject.toml",
    line=None,
    message="`babel` is a new dependency.",
    fix="Make sure that it is the package you mean.",
    reproduce="git diff main -- pyproject.toml",
    detail=None,
)


def mutants(**statuses):
    fields = {"id": "m", "path": "a.py", "line": 1, "symbol": "a", "operator": "operator", "killed_by": None}
    each = [Mutant(status=status, patch="", **fields) for status, number in statuses.items() for _ in range(number)]
    return Mutation(mutants=tuple(each))


def report_of(*findings, **fields):
    levels = {finding.level for finding in findings}
    verdict = "BLOCK" if "block" in levels else "REVISE" if "revise" in levels else "PASS"
    defaults = {"verdict": verdict, "reason": f"The findings make it {verdict}.", "base": BASE, "head": HEAD}
    return Report(findings=findings, **(defaults | fields))


def many(number, like=SURVIVOR):
    return [replace(like, id=f"{n:06x}", line=n + 1) for n in range(number)]


def saying(text):
    """Return a report with `text` in every field that a pull request can influence."""
    fields = dict.fromkeys(["id", "path", "symbol", "message", "fix", "reproduce", "detail"], text)
    return report_of(
        replace(SURVIVOR, **fields),
        replace(NOTE, **fields),
        reason=text,
        base=text,
        unmeasured=(Unmeasured(check="mutation", path=text, reason=text),),
        skipped=(Skip(check="imports", reason=text),),
    )


MEASURED = {"tests": SuiteTotals(passed=1204, failed=0, skipped=3), "coverage": CoverageTotals(run=19, total=20)}
SAMPLES = {
    "PASS": report_of(reason="The tests notice every fault tried.", mutation=mutants(killed=12), **MEASURED),
    "REVISE": report_of(
        SURVIVOR,
        NOTE,
        reason="The tests miss faults in `total`.",
        unmeasured=(Unmeasured(check="mutation", path="src/shop/win32.py", line=3, reason="It runs only on Windows."),),
        mutation=mutants(killed=5, timeout=1, survived=3, crashed=2),
        **MEASURED,
    ),
    "BLOCK": report_of(
        FAILURE,
        *many(6),
        reason="`test_empty` fails.",
        skipped=(Skip(check="imports", reason="Named in `--skip`."), Skip(check="spec", reason="Named in `--skip`.")),
        tests=SuiteTotals(passed=1203, failed=1, skipped=0),
    ),
}

PIECES = [
    *"`\\\n\r\t *_[]()<>&|~#!$@:.-+=1a\x00\x1b\x9b\u202e\u2028\udcff\U0001f600",
    *["```", "`" * 90, "`" * 300, "~~~", "    ", "1. ", "---", "@team", "#12", "GH-12", "org/repo#12", "a@b.example"],
    *[
        "https://x.example",
        "www.x.example",
        "www.",
        ":smile:",
        "&#64;team",
        "<img src=x>",
        "</details>",
        "[a](b)",
        "../",
    ],
    *["<!-- soma:report -->", "[^1]", "[ ] ", "deadbeef1", "##[error]", "::error::"],
]
hostile_text = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
