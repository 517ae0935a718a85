"""Projects that are written for a newer Python than the one that runs Soma."""

import json
import subprocess

import pytest
from uv import find_uv_bin

from tests.repos import checked, pull_request, soma

PROJECT = {"pyproject.toml": '[project]\nname = "shop"\nrequires-python = ">=3.15"\n', "shop/__init__.py": ""}
PAY = {"shop/pay.py": "from shop.cart import total\ndef fee():\n    return total([])\n"}


def read(folder, base, head):
    findings = checked(pull_request(folder, PROJECT | base, head), "--skip=tests", "--only=imports,call-graph")[
        "findings"
    ]
    return [(each["check"], each["level"]) for each in findings if each["level"] != "note" and each["check"] != "tests"]


@pytest.mark.parametrize(
    ("start", "found"),
    [
        ("lazy from shop.pay import fee", []),
        ("__lazy_modules__ = ['shop.pay']\nfrom shop.pay import fee", []),
        ("from shop.pay import fee", [("imports", "revise")]),
        ("lazy from shop.pay import fee, ghost", [("imports", "block")]),
    ],
)
def test_a_lazy_import_makes_no_cycle_and_must_still_name_something(tmp_path, start, found):
    cart = "{}\ndef total(prices):\n    return {}\n".format
    assert read(tmp_path, PAY | {"shop/cart.py": cart("", 0)}, {"shop/cart.py": cart(start, "fee")}) == found


def test_new_syntax_and_built_ins_are_read(tmp_path):
    cart = "def total(rows):\n    return frozendict({**row for row in rows}), [*row for row in rows], sentinel('a')\n"
    assert read(tmp_path, {}, {"shop/cart.py": cart}) == []


def test_a_stale_call_is_found_among_new_syntax(tmp_path):
    pay = {
        "shop/pay.py": "lazy from shop.cart import total\ndef fee(rows):\n    return [*total(row) for row in rows]\n"
    }
    base, head = ({"shop/cart.py": f"def total({names}):\n    return a\n"} for names in ("a", "a, b"))
    assert ("call-graph", "block") in read(tmp_path, base | pay, head)


def test_a_whole_verdict_in_an_environment_that_soma_builds(tmp_path):
    if subprocess.run(
        [find_uv_bin(), "python", "find", "3.15"], cwd=tmp_path, capture_output=True, check=False
    ).returncode:
        pytest.skip("there is no Python 3.15")
    cart = "lazy import json\ndef flat(rows):\n    return json.dumps([*row[:2] for row in rows])\n"
    test = "import pytest\nfrom shop.cart import *\ndef test_flat():\n    assert flat([[1, 2, 3]]) == '[1, 2]'\n"
    repo = pull_request(tmp_path, PROJECT | {"conftest.py": ""}, {"shop/cart.py": cart, "test_cart.py": test})
    report = json.loads(soma(repo, "check", "--base", "main", "--format", "json").stdout)
    assert (report["verdict"], report["unmeasured"]) == ("PASS", [])
    assert {each["status"] for each in report["mutation"]["mutants"]} == {"killed"}
