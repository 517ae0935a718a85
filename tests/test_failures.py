"""Failures that look new are a BLOCK only if they are evidence against the change."""

import pytest

from tests.repos import checked, pull_request


def judged(folder, base, head):
    report = checked(pull_request(folder, base, head), "--only", "tests")
    return {(each["path"], each["level"]) for each in report["findings"]}, report["unmeasured"]


def test_a_test_that_the_base_did_not_collect_blocks_only_if_it_passes_on_the_bases_code(tmp_path):
    stale = "import shop\n\nclass TestShop:\n    def test_stale(self):\n        assert shop.NAME == 'till'\n"
    sound = "from shop import SIZE\n\ndef test_sound():\n    assert SIZE == 1\n"
    edited = (
        "def test_edited():\n    prices = sorted([3, 1, 2])\n    assert len(prices) == 3\n    assert prices[0] == 1\n"
    )
    base = {"shop.py": "NAME, SIZE = 'shop', 1", "stale.py": stale, "sound.py": sound, "edited.py": edited}
    head = dict.fromkeys(base) | {"shop.py": "NAME, SIZE = 'shop', 2", "test_stale.py": stale, "test_sound.py": sound}
    found, _ = judged(tmp_path, base, head | {"test_edited.py": edited.replace("== 1", "== 2")})
    assert found == {("test_stale.py", "revise"), ("test_sound.py", "block"), ("test_edited.py", "block")}


def test_a_new_test_that_shows_the_error_of_old_ones_is_not_proof(tmp_path):
    shop = """
        def connect(what):
            raise ConnectionError(f"no {what} here")

        def main(what):
            try:
                return connect(what)
            except OSError as error:
                return repr(error)
        """
    test = "from shop import *\ndef test_it():\n    assert {}\n".format
    base = {"shop.py": shop, "test_old.py": test("connect('bank')"), "test_older.py": test("connect('till')")}
    head = {
        "test_echo.py": test("main('bank') is None"),
        "test_other.py": test("main('shelf') is None"),
        "test_expects.py": test("'' == 'ConnectionError: no till here'"),
    }
    found, _ = judged(tmp_path, base, head)
    assert found >= {("test_echo.py", "revise"), ("test_other.py", "block"), ("test_expects.py", "block")}


@pytest.mark.parametrize(("base", "level"), [({}, "note"), ({"test_old.py": "def test_old(): pass"}, "block")])
def test_a_script_that_is_named_like_a_test_blocks_only_if_it_stops_a_suite(tmp_path, base, level):
    head = {"load_test.py": "import absent", "test_new.py": "import absent\ndef test_new(): pass"}
    found, unmeasured = judged(tmp_path, base, head)
    assert found == {("load_test.py", level), ("test_new.py", "block")}
    assert [each["path"] for each in unmeasured] == ["load_test.py"] * (level == "note")


def test_a_new_test_that_needs_a_missing_submodule_is_not_proof(tmp_path):
    test = "import os\ndef test_it():\n    assert os.path.exists('data/{}/a.txt')\n".format
    head = {
        ".gitmodules": '[submodule "c"]\n\tpath = data/corpus\n',
        "test_a.py": test("corpus"),
        "test_b.py": test("b"),
    }
    assert judged(tmp_path, {"shop.py": ""}, head)[0] == {("test_a.py", "revise"), ("test_b.py", "block")}


def test_files_that_clash_on_the_base_too_are_not_the_changes_fault(tmp_path):
    test = "def test_it(): pass"
    base = {"a/tests/__init__.py": "", "a/tests/test_a.py": test, "b/tests/__init__.py": "", "b/tests/test_b.py": test}
    found, unmeasured = judged(tmp_path, base, {"b/tests/test_new.py": test})
    assert found == {("b/tests/test_b.py", "note")}
    assert [each["path"] for each in unmeasured] == ["b/tests/test_new.py"]
