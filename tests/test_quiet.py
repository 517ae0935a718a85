"""Findings that maintainers would not act on, each reduced from a real commit, beside one that they would."""

import pytest

from tests import shop
from tests.repos import checked, pull_request

CART = shop.BASE["shop/cart.py"]
CHECK = "\n\ndef check(width):\n    try:\n        return int(width)\n    except TypeError{}:\n        raise {}\n"
OPTIONAL = "try:\n    import json\nexcept {}:\n    json = None\n    LIMIT = 0\n"
SCRIPT = "".join(f"def step{n}(x):\n    return x + {n}\n\n\n" for n in range(5))
MAIN = 'if __name__ == "__main__":\n    print(step0(1), step1, step2, step3, step4)\n'


def levels(folder, base, head):
    report = checked(pull_request(folder, shop.BASE | base, head), "--skip", "mutation,call-graph,imports")
    return [each["level"] for each in report["findings"]]


@pytest.mark.parametrize(
    ("handler", "raised", "level"),
    [
        ("", "ValueError(f'Bad width {width!r}')", "note"),
        (" as error", "ValueError('Bad %r' % width) from error", "note"),
        ("", "KeyError('Bad %r' % width)", "revise"),
    ],
)
def test_an_untested_error_that_is_only_reworded_is_a_note(tmp_path, handler, raised, level):
    before = {"shop/cart.py": CART + CHECK.format("", "ValueError('Bad %r' % width)")}
    assert levels(tmp_path, before, {"shop/cart.py": CART + CHECK.format(handler, raised)}) == [level]


@pytest.mark.parametrize(
    ("code", "level"),
    [
        (OPTIONAL.format("ModuleNotFoundError"), "note"),
        ("from importlib import metadata\n" + OPTIONAL.format("metadata.PackageNotFoundError"), "note"),
        (OPTIONAL.format("ImportError") + "if json is None:\n    A = 1\n    B = 2\nelse:\n    A = B = 3\n", "note"),
        ("from importlib import util\nif util.find_spec('absent'):\n    A = 1\n", "note"),
        (OPTIONAL.format("OSError"), "revise"),
    ],
)
def test_code_for_a_missing_package_is_for_another_environment(tmp_path, code, level):
    assert levels(tmp_path, {}, {"shop/cart.py": code + CART}) == [level]


@pytest.mark.parametrize(
    ("path", "code", "level"),
    [
        ("release/publish.py", SCRIPT + MAIN, "note"),
        ("release/publish.py", SCRIPT, "revise"),
        ("shop/publish.py", SCRIPT + MAIN, "revise"),
        ("publish.py", SCRIPT + MAIN, "revise"),
    ],
)
def test_a_file_that_no_test_loads_is_one_finding_and_a_maintainers_script_a_note(tmp_path, path, code, level):
    assert levels(tmp_path, {}, {path: code}) == [level]


@pytest.mark.parametrize(("user", "level"), [("", "note"), ("def go():\n    import release.steps\n", "revise")])
def test_so_is_its_neighbour_if_nothing_outside_their_folder_imports_it(tmp_path, user, level):
    base = {"release/publish.py": SCRIPT + MAIN, "shop/deploy.py": user}
    assert levels(tmp_path, base, {"release/steps.py": SCRIPT}) == [level]


@pytest.mark.parametrize(("modules", "level"), [("", "note"), ('py-modules = ["show_off"]', "revise")])
def test_a_script_at_the_root_is_a_note_if_the_wheel_leaves_it_out(tmp_path, modules, level):
    manifest = {"pyproject.toml": f'[project]\nname = "shop"\n[tool.setuptools]\npackages = ["shop"]\n{modules}'}
    assert levels(tmp_path, manifest, {"show_off.py": SCRIPT + "print(step0(1))\n"}) == [level]


@pytest.mark.parametrize(("packages", "level"), [(["shop"], "note"), (["shop", "scripts"], "revise")])
def test_so_is_one_in_a_package_of_scripts(tmp_path, packages, level):
    base = {"pyproject.toml": f'[project]\nname = "shop"\n[tool.setuptools]\npackages = {packages}\n'}
    assert levels(tmp_path, base | {"scripts/__init__.py": ""}, {"scripts/publish.py": SCRIPT + MAIN}) == [level]


@pytest.mark.parametrize(("line", "level"), [("import winreg as db", "note"), ("import dbm as db", "revise")])
def test_a_function_that_imports_a_module_of_windows_is_for_another_platform(tmp_path, line, level):
    code = f"\n\ndef home(key):\n    key = key.upper()\n    {line}\n    return db.open(key)\n"
    assert levels(tmp_path, {}, {"shop/cart.py": CART + code}) == [level]


@pytest.mark.parametrize(
    ("line", "level"),
    [
        ("return f'{a} for {b!r}'", "note"),
        ("return '{x} for {y}'.format(y=b, x=a)", "note"),
        ("logging.info(a + b)", "note"),
        ("return f'{b} for {a}'", "revise"),
        ("return f'{a} from {b}'", "revise"),
    ],
)
def test_untested_logging_and_respelt_formatting_are_notes(tmp_path, line, level):
    code = CART + "\n\ndef label(a, b):\n    "
    assert levels(tmp_path, {"shop/cart.py": code + "return '%s for %r' % (a, b)"}, {"shop/cart.py": code + line}) == [
        level
    ]


def test_code_whose_tests_cannot_be_collected_is_unmeasured_and_not_untested(tmp_path):
    lost = {"tests/test_fees.py": "import absent\n\nfrom shop import fees\n"}
    report = checked(pull_request(tmp_path, shop.BASE | lost, {"shop/fees.py": shop.HEAD["shop/fees.py"]}))
    (finding,) = [each for each in report["findings"] if each["level"] != "note"]
    assert "tests/test_fees.py, which seems to test it, cannot be collected" in finding["message"]


def test_code_that_runs_as_a_trace_function_is_unmeasured_and_not_untested(tmp_path):
    spy = """
        import sys
        def note(frame, event, arg):
            SEEN.append(event)
        SEEN = []
        def watch(work):
            sys.setprofile(note)
            work()
            sys.setprofile(None)
    """
    test = "from shop import spy\ndef test_it():\n    spy.watch(lambda: 1)\n    assert 'call' in spy.SEEN\n"
    report = checked(
        pull_request(tmp_path, shop.BASE, {"shop/spy.py": spy, "tests/test_spy.py": test}), "--skip=mutation"
    )
    assert ["trace function" in each["reason"] for each in report["unmeasured"]] == [True]


def test_tests_that_pytest_does_not_find_are_named(tmp_path):
    base = {"shop/__init__.py": "", "shop/cart.py": CART, "shop/tests.py": shop.BASE["tests/test_cart.py"]}
    (finding,) = checked(pull_request(tmp_path, base, {"shop/cart.py": CART.replace("s)\n", "s, 0)\n")}))["findings"]
    assert (finding["level"], "shop/tests.py, which seems to test it, is not found" in finding["message"]) == (
        "revise",
        True,
    )


@pytest.mark.parametrize(
    ("old", "new", "places", "level"),
    [("six.text_type", "str", 3, "note"), ("bytes", "str", 2, "revise"), ("'bytes'", "'str'", 3, "revise")],
)
def test_one_name_replaced_throughout_untested_code_is_a_note(tmp_path, old, new, places, level):
    def code(name):
        return {"shop/cart.py": CART + "".join(f"def f{n}(a):\n    return a(a[{n}], {name})\n" for n in range(places))}

    assert levels(tmp_path, code(old), code(new)) == [level] * places


@pytest.mark.parametrize(
    ("code", "level"),
    [
        ("def _f(text, b):\n    rest = text[1:] + text\n    return rest - b\n", "note"),
        ("def _f(text, b):\n    rest = text[1:] + text\n    return text - b\n", "revise"),
        ("def _f(b, text):\n    rest = text[1:] + text\n    return rest - b\n", "revise"),
        ("def _f(text, b):\n    global rest\n    rest = text[1:] + text\n    return rest - b\n", "revise"),
        ("def f(text, b):\n    rest = text[1:] + text\n    return rest - b\n", "revise"),
        ("def f(a, b):\n    rest = a[1:] + a\n    return rest - b\n", "note"),
    ],
    ids=["renamed", "another is returned", "in another order", "no longer its own", "a public parameter", "a local"],
)
def test_renaming_the_variables_of_untested_code_is_a_note(tmp_path, code, level):
    old = code.partition("(")[0] + "(a, b):\n    c = a[1:] + a\n    return c - b\n"
    assert levels(tmp_path, {"shop/cart.py": CART + old}, {"shop/cart.py": CART + code}) == [level]


def test_but_not_where_the_code_reads_its_variables_by_name(tmp_path):
    code = CART + "def f(a):\n    {0} = a + 1\n    {0} += 1\n    return '{{size}}'.format(**locals())\n"
    assert levels(tmp_path, {"shop/cart.py": code.format("sise")}, {"shop/cart.py": code.format("size")}) == ["revise"]


def test_one_fault_that_fails_every_file_is_shown_in_a_few(tmp_path):
    tests = {f"tests/test_{n}.py": shop.BASE["tests/test_cart.py"] for n in range(6)}
    repo = pull_request(tmp_path, shop.BASE | tests, {"shop/cart.py": CART.replace("sum(prices)", "prices.sum()")})
    findings = [each for each in checked(repo)["findings"] if each["check"] == "tests"]
    assert [each["level"] for each in findings] == ["block"] * 3
    assert "Tests in 4 files not listed here fail at the same line of `shop/cart.py`." in findings[0]["message"]
