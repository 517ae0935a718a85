"""The spec check and the two analysts, through the command line, on real repositories."""

import json
import sys

import pytest

from tests.repos import checked, pull_request, soma

FEE = "def fee(total):\n    return 5\n"
TEST = "from shop.cart import *\nfrom shop import cart\n\n\ndef test_fee():\n    assert fee(10) == 5\n"
BASE = {"shop/__init__.py": "", "shop/cart.py": FEE, "tests/test_cart.py": TEST, "conftest.py": ""}
FREE = FEE.replace("5", "0 if total >= 50 else 5")


def spec(folder, plan, head, *args, base=None, only="spec"):
    (folder / "plan.md").write_text(plan)
    report = checked(
        pull_request(folder, BASE | (base or {}), head), "--plan", folder / "plan.md", "--only", only, *args
    )
    findings = [each["category"] for each in report["findings"] if each["check"] == "spec" and each["level"] != "note"]
    return findings, [row["result"] for row in report["comparison"]], len(report["unmeasured"])


def with_test(line, mark=""):
    return {"tests/test_cart.py": f"import pytest\n{TEST}\n\n{mark}\ndef test_new():\n    {line}\n"}


MET, NOTHING, OUT_OF_REACH = ([], ["answered"], 0), ([], [], 0), ([], [], 1)
UNMET = ["unmet_claim"], ["confirmed risk"], 0


@pytest.mark.parametrize(
    ("base", "head", "result"),
    [
        ({}, {"shop/cart.py": FREE}, UNMET),
        ({}, {"shop/cart.py": f"# Flat.\n{FEE}"}, NOTHING),
        ({"shop/cart.py": FEE.replace("5", "6")}, {"shop/cart.py": FEE}, MET),
        ({"shop/cart.py": FEE.replace("return", "total.real\n    return")}, {"shop/cart.py": FEE}, UNMET),
        ({}, {"shop/cart.py": FREE} | with_test("assert fee(50) == 0", "@pytest.mark.skip"), OUT_OF_REACH),
        ({}, {"shop/cart.py": f"{FREE}def tip():\n    return 1\n"} | with_test("assert tip() == 1"), UNMET),
        (
            {},
            {"shop/cart.py": f"import typing\nT = typing.TypeVar('T')\nR = typing.List[T]\n__credits__ = ['a']\n{FEE}"},
            NOTHING,
        ),
        ({}, {"shop/cart.py": f"try:\n    import json\n    X = 1\nexcept Exception:\n    X = 0\n{FEE}"}, OUT_OF_REACH),
        ({}, {"tools/release.py": "def tag():\n    return 1\nif __name__ == '__main__':\n    tag()\n"}, NOTHING),
        ({}, {"tasks.py": "from invoke import task\n@task\ndef tag(shell):\n    shell.run('git tag')\n"}, NOTHING),
        ({}, {"shop/cart.py": f"import sys\n{FREE}if sys.version_info < (3, 2):\n    fee = int\n"}, OUT_OF_REACH),
        (
            {"shop/cart.py": f"import sys\n{FEE}if sys.version_info >= (3, 3):\n    X = 1\n"},
            {"shop/cart.py": f"import sys\n{FEE}if sys.version_info >= (3, 2):\n    X = 1\n"},
            OUT_OF_REACH,
        ),
        ({}, {"shop/cart.py": FREE, "tests/data/python399.py": "x = 1\n"}, OUT_OF_REACH),
        (
            {},
            {"shop/cart.py": FREE} | with_test("if __import__('sys').version_info < (3, 2): assert not fee(50)"),
            OUT_OF_REACH,
        ),
        (
            {"tests/check.py": TEST},
            {"shop/cart.py": FREE, "tests/check.py": f"{TEST}    assert not fee(50)\n"},
            OUT_OF_REACH,
        ),
        ({}, {"shop/cart.py": f"RATES = {list(range(20))}\n{FEE}"}, OUT_OF_REACH),
        (
            {},
            {"shop/cart.py": "from typing import cast\n" + FEE.replace(":", ":\n    total = cast(int, total)")},
            NOTHING,
        ),
        ({}, {"shop/cart.py": FREE} | with_test("__import__('typing').assert_type(fee(1), int)"), OUT_OF_REACH),
    ],
    ids=[
        "no test",
        "no logic",
        "an old test now passes",
        "only a deletion",
        "its test is skipped here",
        "another's test",
        "only declarations",
        "an optional package",
        "a maintainer's script",
        "a maintainer's tasks",
        "an older Python",
        "which Pythons get old code",
        "data for a newer Python",
        "its test is for an older Python",
        "its test is for another runner",
        "a long table",
        "a cast",
        "its test is for a type checker",
    ],
)
def test_a_fix_needs_a_test_that_fails_without_it(tmp_path, base, head, result):
    assert spec(tmp_path, "fix: the fee", head, base=base) == result


@pytest.mark.parametrize(
    ("module", "recipe", "result"),
    [("post", "", OUT_OF_REACH), ("cart", "", UNMET), ("cart", "diff out tests/samples/expected.txt", OUT_OF_REACH)],
)
def test_edited_samples_may_be_for_another_runner(tmp_path, module, recipe, result):
    head = {f"shop/{module}.py": FREE, "tests/samples/expected.txt": "0\n"}
    assert spec(tmp_path, "fix: the fee", head, base={"shop/post.py": FEE, "Makefile": f"a:\n\t{recipe}"}) == result


@pytest.mark.parametrize(("returns", "result"), [("int", OUT_OF_REACH), ("object", UNMET)])
def test_a_fix_of_a_type_may_be_one_of_typing_if_it_edits_an_annotation(tmp_path, returns, result):
    base = {"shop/cart.py": FEE.replace(":", " -> object:")}
    head = {"shop/cart.py": f"def fee(total) -> {returns}:\n    return int(5)\n"}
    assert spec(tmp_path, "Fix the type that `fee` returns", head, base=base) == result


def test_a_test_that_needs_the_new_equality_to_see_the_fix_is_unmeasured(tmp_path):
    code = "class Fee:\n    def __init__(self): self.due = {}\n    def __eq__(self, other): return {}\n".format
    head = {"shop/cart.py": FEE + code(5, "self.due == other.due")}
    head |= with_test("five = Fee(); five.due = 5; assert Fee() == five")
    assert spec(tmp_path, "fix: the fee", head, base={"shop/cart.py": FEE + code(6, "bool(other)")}) == OUT_OF_REACH


def test_a_fix_whose_test_is_not_collected_is_told_so(tmp_path):
    (tmp_path / "plan.md").write_text("fix: the fee")
    head = {"shop/cart.py": FREE, "test_free.py": "from shop.cart import fee\ndef test_free(): assert fee(50) == 0\n"}
    repo = pull_request(tmp_path, BASE | {"pytest.ini": "[pytest]\ntestpaths = tests"}, head)
    (finding,) = checked(repo, "--plan", tmp_path / "plan.md", "--only", "spec")["findings"]
    assert "does not collect `test_free.py`" in finding["message"]


@pytest.mark.parametrize(("tests", "result"), [({}, NOTHING), (with_test("assert fee(1) == 5"), UNMET)])
def test_a_likely_fix_is_held_to_the_tests_that_come_with_it(tmp_path, tests, result):
    assert spec(tmp_path, "Stop charging large carts", {"shop/cart.py": FREE} | tests) == result


def test_a_fix_of_a_backport_needs_no_test_that_fails_here(tmp_path):
    base = {"shop/__init__.py": "import sys\nif sys.version_info < (3, 2):\n    from ._old import fee\n"}
    assert spec(tmp_path, "fix: the fee", {"shop/_old.py": FREE}, base=base | {"shop/_old.py": FEE}) == NOTHING


@pytest.mark.parametrize(
    ("plan", "result"), [("Fix the fee for latest pytest", OUT_OF_REACH), ("Fix the fee for latest orders", UNMET)]
)
def test_a_fix_for_a_release_of_an_imported_package_is_unmeasured(tmp_path, plan, result):
    assert spec(tmp_path, plan, {"shop/cart.py": f"import pytest\n{FREE}"}) == result


def test_a_fix_is_unmeasured_while_a_test_that_runs_it_fails_on_both_sides(tmp_path):
    assert spec(tmp_path, "fix: the fee", {"shop/cart.py": FREE}, base=with_test("assert fee(1) == 6")) == OUT_OF_REACH


def test_a_fix_for_another_python_is_unmeasured(tmp_path):
    assert spec(tmp_path, "Fix the fee on Python 2.7", {"shop/cart.py": FREE}) == OUT_OF_REACH


def test_a_failing_test_refutes_no_change(tmp_path):
    head = {"shop/cart.py": FEE.replace("5", "6")}
    assert spec(tmp_path, "No behaviour change.", head, only="spec,tests")[0] == ["regression"]


@pytest.mark.parametrize(("news", "findings"), [("It warns of floats.", []), ("", ["regression"])])
def test_a_warning_that_the_plan_announces_does_not_refute_no_change(tmp_path, news, findings):
    base = {"pytest.ini": "[pytest]\nfilterwarnings = error"} | with_test("assert fee(1.5) == 5")
    code = "import warnings\n" + FEE.replace(":", ":\n    if total == 1.5: warnings.warn('float')")
    head = {"shop/cart.py": code} | with_test("assert fee(2) == 5")
    assert spec(tmp_path, f"No behaviour change. {news}", head, base=base)[0] == findings


def test_a_test_that_fails_only_once_does_not_refute_no_change(tmp_path):
    mark = f"__import__('pathlib').Path({str(tmp_path / 'mark')!r})"
    base = with_test(f"seen = {mark}.exists(); {mark}.touch(); assert seen")
    head = {"shop/cart.py": f"X = 1\n{FEE}"} | with_test("assert fee(1)")
    assert spec(tmp_path, "No behaviour change.", head, base=base) == OUT_OF_REACH


def test_a_mock_that_no_longer_fits_does_not_refute_no_change(tmp_path):
    def files(name):
        code = f"def rate():\n    return 5\ndef flat():\n    return 5\n{FEE.replace('5', f'{name}()')}"
        test = f"with mock.patch.object(cart, '{name}', int):\n        assert not fee(1)"
        return {"shop/cart.py": f"from unittest import mock\n{code}"} | with_test(test)

    assert spec(tmp_path, "No behaviour change.", files("flat"), base=files("rate")) == OUT_OF_REACH


def test_without_a_run_a_fix_is_unmeasured_and_a_name_is_still_checked(tmp_path):
    assert spec(tmp_path, "Fix the fee\n\nAdd `tip`.", {"shop/cart.py": FREE}, "--skip=tests") == (*UNMET[:2], 1)


@pytest.mark.parametrize(
    ("plan", "name", "findings"),
    [
        ("No behaviour change.", "rate", ["regression"]),
        ("No behaviour change.", "_rate", []),
        ("refactor: a", "rate", []),
    ],
)
def test_a_renamed_name_is_behaviour_only_if_it_is_public_and_the_plan_says_so(tmp_path, plan, name, findings):
    def files(name):
        return {"shop/cart.py": f"{name} = 2\n{FEE}"} | with_test(f"assert cart.{name} == 2")

    assert spec(tmp_path, plan, files("other"), base=files(name))[0] == findings


@pytest.mark.parametrize(
    ("plan", "head", "result"),
    [
        ("Add `tip`.", {"shop/cart.py": f"# tip\n{FREE}", "CHANGES.md": "Added `tip`."}, UNMET),
        ("Add `--free-from`.", {"shop/cart.py": f"free_from = 50\n{FEE}"}, MET),
        ("Add a `free` option.", {"shop/cart.py": f"free_from = 50\n{FEE}"}, MET),
        ("Remove `old_fee`.", {"shop/cart.py": FREE}, MET),
        ("Update dependabot.yaml", {".github/dependabot.yml": "version: 2"}, MET),
        ("Update `fee`.", {"shop/pay.py": "x = 1"}, UNMET),
        ("Update `requests`.", {"shop/pay.py": "x = 1"}, MET),
        ("Remove `shop/cart.py`.", {"shop/pay.py": "x = 1"}, UNMET),
        ("Add tests for it.", {"shop/latest.py": "x = 1"}, UNMET),
        ("Remove `fee()`.", {"shop/cart.py": FREE}, UNMET),
        ("Remove shop/cart.py from the exclusions.", {"shop/cart.py": FREE}, MET),
        ("Delete `shop/cart.py`.", {"shop/cart.py": FREE}, UNMET),
        ("Add `tip()`.", {"shop/pay.py": "can_tip = 1  # TODO tip"}, UNMET),
        ("Add a `tip` attribute to `Cart`.", {"shop/pay.py": "def f(tip):\n    return tip"}, UNMET),
        ("Add a `tip` attribute to `Cart`.", {"shop/pay.py": "class Cart:\n    tip = 1"}, MET),
        ("Add `tip()`.", {"CHANGELOG.md": "Added tips."}, UNMET),
        ("Add tests for Python 3.13.", {".travis.yml": "python: ['3.13']"}, MET),
        ("Add tests for tips.", {".travis.yml": "python: ['3.13']"}, UNMET),
        ("Add `remove_items`.", {"shop/pay.py": "def remove_item():\n    pass"}, MET),
        ("Rename `fee` to `charge`.", {"shop/cart.py": FREE + FEE.replace("def fee", "def charge")}, MET),
        ("Rename `fee` to `charge`.", {"shop/cart.py": FREE}, UNMET),
        ("Rename `fee` argument to `sum`.", {"shop/cart.py": FEE.replace("total", "sum")}, MET),
        ("v2.4\n\n- Add `fee`\n- Remove `shop/cart.py`", {"shop/__init__.py": "__version__ = '2.4.0'"}, NOTHING),
        ("v2.4\n\n- Add `tip`", {"shop/__init__.py": "__version__ = '2.4.0'", "shop/cart.py": FREE}, UNMET),
        ("Add `tip` for 2.4", {"shop/__init__.py": "__version__ = '2.4.0'"}, UNMET),
        ("Remove setup.py for the old name", {"shop/pay.py": "x = 1"}, UNMET),
        ("Add `shiping_fee`.", {"shop/pay.py": "def shipping_fee():\n    pass"}, MET),
    ],
)
def test_what_is_named_must_be_in_the_diff(tmp_path, plan, head, result):
    assert spec(tmp_path, plan, head, "--skip=tests") == result


@pytest.mark.parametrize(
    ("plan", "findings"),
    [
        ("Round down in `fee` and `tip`.", ["unmet_claim"]),
        ("Add a `total` parameter to `fee` and `tip`.", ["unmet_claim"]),
        ("Round down, as in `fee` and `tip`.", []),
        ("Callers passed floats to `tip` and `fee` rounded them up.", []),
        ("Get the rounding in `fee` and `tip` mended accordingly.", ["unmet_claim"]),
    ],
)
def test_what_is_said_of_two_functions_must_be_true_of_both(tmp_path, plan, findings):
    tip = {"shop/pay.py": "def tip(total):\n    return total / 10\n"}
    assert spec(tmp_path, plan, {"shop/cart.py": FREE}, "--skip=tests", base=tip)[0] == findings


GUARDED = FEE.replace(":", ":\n    if total < 0:\n        raise Refusal(total)")


@pytest.mark.parametrize(
    ("plan", "head", "result"),
    [
        ("Free shipping\n\nIt must raise `ValueError` if the total is negative.", {"shop/cart.py": FREE}, UNMET),
        ("Raise ValueError for a negative total", {"shop/cart.py": FREE} | with_test("assert fee(1)"), UNMET),
        ("Raise ValueError for a negative total", {"shop/cart.py": GUARDED}, NOTHING),
        ("Raise KeyError", {"shop/cart.py": FREE} | with_test("pytest.raises(LookupError, fee, 1)"), NOTHING),
        ("v2\n\n- A negative total now raises ValueError", {"shop/__init__.py": "VERSION = 2"}, NOTHING),
        ("Free shipping\n\nA negative total raises ValueError.", {"shop/cart.py": FREE}, NOTHING),
        ("Free shipping\n\nIn a follow-up, it must raise ValueError.", {"shop/cart.py": FREE}, NOTHING),
    ],
)
def test_a_promised_error_must_be_raised_or_tested(tmp_path, plan, head, result):
    assert spec(tmp_path, plan, head, "--skip=tests") == result


PAY = """from shop.cart import fee
class Order:
    def due(self): return self.rate()
    def rate(self): return 1
class Gift(Order):
    def rate(self): return {}
class Sample(Order):
    def rate(self): return 0
def pay(): return bill()
def bill(): return Gift().due()
def tip(rate): return rate
"""


@pytest.mark.parametrize(
    ("name", "is_altered"), [("pay", True), ("Order.due", True), ("len", True), ("Sample", False), ("tip", False)]
)
def test_what_is_said_to_behave_differently_must_use_something_that_changes(tmp_path, name, is_altered):
    base, head = ({"shop/pay.py": PAY.format(each)} for each in (2, 3))
    findings = spec(tmp_path, f"`{name}` now rounds down.", head, "--skip=tests", base=base)[0]
    assert findings == ["unmet_claim"] * (not is_altered)


@pytest.mark.parametrize(("name", "findings"), [("pay", []), ("idle", ["unmet_claim"])])
def test_an_update_with_an_effect_may_lie_in_what_it_uses(tmp_path, name, findings):
    base, head = ({"shop/pay.py": PAY.format(each) + "def idle(): return 0"} for each in (2, 3))
    assert spec(tmp_path, f"Update `{name}` to round down.", head, "--skip=tests", base=base)[0] == findings


@pytest.mark.parametrize(
    "code",
    [
        "from shop.pay import rate as _rate\ndef rate(): return {}\ndef tip(): return _rate()",
        "RATES = [\n 1,\n {0},\n]\ndef other(): return {0}\ndef tip(): return max(RATES)",
        "class Tag:\n def __eq__(self, other): return other == {}\ndef tip(tags): return 1 in tags",
        "def rate(): return {}\nclass A:\n def __init__(self): self.due = rate()\n def tip(self): return self.due",
    ],
    ids=["an alias", "a table", "an operator", "an attribute"],
)
def test_a_use_may_be_roundabout(tmp_path, code):
    base, head = ({"shop/pay.py": code.format(each)} for each in (2, 3))
    assert spec(tmp_path, "`tip` now rounds down.", head, "--skip=tests", base=base) == NOTHING


@pytest.mark.parametrize(("owner", "findings"), [("BigCart", ["unmet_claim"]), ("Cart", []), ("SubCart", [])])
def test_a_method_is_told_from_its_namesake_in_another_class(tmp_path, owner, findings):
    code = "class Cart:\n  def total(self): return {}\nclass BigCart:\n  def total(self): return 9\n".format
    base, head = ({"shop/pay.py": code(each) + "class SubCart(Cart): pass\n"} for each in (1, 2))
    assert spec(tmp_path, f"Update {owner}.total to round.", head, "--skip=tests", base=base)[0] == findings


@pytest.mark.parametrize("plan", ["`size` must exceed `margin`.", "Size is at least `margin` plus one."])
def test_a_limit_that_is_stated_by_name_must_be_pinned(tmp_path, plan):
    head = {"shop/cart.py": f"{FEE}def fits(size, margin):\n    return size > margin\n"}
    head |= with_test("assert fits(9, 1) and not fits(1, 9)")
    assert spec(tmp_path, plan, head, only="spec,mutation")[0] == ["boundary_violation"]


@pytest.mark.parametrize(
    ("code", "check", "findings"),
    [
        (f"FREE = 50\n{FREE.replace('50', 'FREE')}", "fee(FREE) == 0 < fee(FREE - 1)", []),
        (f"FREE = 50\n{FREE.replace('50', 'FREE')}", "fee(99) == 0", ["boundary_violation"]),
        (FREE.replace("total >= 50", "900 > total >= 50"), "fee(50) == 0 < fee(49)", []),
        (f"{FEE}def cap(n):\n    if n > 50:\n        n = 50\n    return n\n", "cap(51) == 50", []),
        (f"{FEE}def cap(n):\n    return min(n, 50)\n", "cap(7) == 7", ["boundary_violation"]),
        (FREE.replace(">= 50", "> 49"), "fee(99) == 0", ["boundary_violation"]),
        (f"import re\n{FEE}OK = re.compile('a{{1,50}}').fullmatch\n", "not OK('a' * 99)", ["boundary_violation"]),
        (FREE.replace("50", "80"), "fee(80) == 0 < fee(79)", ["boundary_violation"]),
    ],
    ids=[
        "pinned",
        "loose",
        "a bound beside it",
        "a clamp",
        "a minimum",
        "its neighbour",
        "a pattern",
        "another number",
    ],
)
def test_a_stated_limit_must_be_pinned(tmp_path, code, check, findings):
    head = {"shop/cart.py": code} | with_test(f"assert {check}")
    assert set(spec(tmp_path, "It takes at most 50.", head, only="spec,mutation")[0]) == set(findings)


@pytest.mark.parametrize(("ci", "result"), [("", "gap"), ("true", "answered")])
def test_the_outline_predicts_drift_and_a_divergence_that_only_ci_answers(tmp_path, ci, result):
    head = {"shop/cart.py": FEE.replace("total", "total, member=False"), "requirements.txt": "pytest"}
    report = checked(pull_request(tmp_path, BASE, head), "--only", "spec,call-graph", env={"CI": ci})
    rows = [(row["category"], row["result"]) for row in report["comparison"]]
    assert (rows, report["verdict"]) == ([("contract_drift", "answered"), ("environment_divergence", result)], "PASS")


SECRETIVE = '''
    TABLE = "canary-assignment"


    def mark(text):
        return lambda function: function


    class Cart(dict, metaclass=type if "canary-base" else type):
        kind: str = "canary-field"

        @mark("canary-decorator")
        def add(self, size: "Literal['canary-annotation']" = "canary-default", *, at=7070707):
            """canary-docstring"""
            self.note = "canary-body"  # canary-comment
'''


def test_neither_view_holds_what_the_other_analyst_alone_may_see(tmp_path):
    head = {"shop/cart.py": FREE, "shop/new.py": SECRETIVE} | with_test("assert fee(70) == 0 != 'canary-test'")
    repo, plan = pull_request(tmp_path, BASE, head), tmp_path / "plan.md"
    plan.write_text("Fix the parrot crash. Add `parrot`.")
    done = soma(repo, "views", "--base", "main", "--python", sys.executable, "--plan", plan, "--out", tmp_path / "out")
    spec_view, code_view = ((tmp_path / name).read_text() for name in done.stdout.split())
    assert not [word for word in ("canary", "7070707", "50") if word in json.dumps(json.loads(spec_view)["view"])]
    assert all(words in spec_view for words in ("parrot", "test_new", "def add(self, size: ...=..., *, at=...)"))
    assert ("parrot" in code_view, "canary-body" in code_view, "test_cart.py::test_fee" in code_view) == (
        False,
        True,
        True,
    )


@pytest.mark.parametrize(("cited", "verdict"), [("tests/test_cart.py::test_fee", "PASS"), ("invented", "REVISE")])
def test_an_agents_prediction_stands_until_a_claim_with_a_true_citation_answers_it(tmp_path, cited, verdict):
    about = {"category": "overflow", "symbol": "shop.cart.fee", "author": "built-in"}
    prediction, claim = (
        {"severity": "critical", "reason": "Large totals."},
        {"citations": [{"kind": "test", "name": cited}]},
    )
    (tmp_path / "p.json").write_text(json.dumps({"predictions": [about | prediction]}))
    (tmp_path / "c.json").write_text(json.dumps({"claims": [about | claim]}))
    answers = "--predictions", tmp_path / "p.json", "--claims", tmp_path / "c.json"
    report = checked(pull_request(tmp_path, BASE, {"shop/cart.py": FREE}), "--only", "spec,coverage", *answers)
    assert report["verdict"] == verdict


def test_a_stale_caller_confirms_the_risk_in_the_callee(tmp_path):
    base = {"cart.py": "def fee(a): ...", "pay.py": "from cart import fee\ndef pay(): fee(1)"}
    report = checked(pull_request(tmp_path, base, {"cart.py": "def fee(a, b): ..."}), "--skip=tests")
    assert [(each["symbol"], each["result"]) for each in report["comparison"]] == [("cart.fee", "confirmed risk")]
