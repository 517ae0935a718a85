"""Running mutants: true statuses, the same report every way, and nothing damaged or left behind."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from tests import shop
from tests.repos import check_arguments, checked, git, pull_request, soma_command, statuses, write


def change(folder, code, test, base=None):
    return pull_request(folder, shop.BASE | (base or {}), {"shop/new.py": code, "tests/test_new.py": test})


def mutant_with(report, text):
    """Return the mutant whose patch adds this line."""
    (found,) = [each for each in report["mutation"]["mutants"] if f"\n+{text}\n" in each["patch"]]
    return found


def assert_agrees_with_plain_pytest(repo, report):
    judged = [each for each in report["mutation"]["mutants"] if each["status"] in ("killed", "survived")]
    assert judged
    for mutant in judged:
        subprocess.run(["git", "apply"], cwd=repo, input=mutant["patch"].encode(), check=True)
        pytest_run = [sys.executable, "-B", "-m", "pytest", "-xq", "-p", "no:cacheprovider"]
        env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        done = subprocess.run(pytest_run, cwd=repo, env=env, capture_output=True, check=False)
        git(repo, "checkout", "--", ".")
        assert ("killed" if done.returncode else "survived") == mutant["status"], mutant["patch"]


def test_the_report_does_not_depend_on_jobs(tmp_path):
    repo = pull_request(tmp_path, shop.BASE, shop.HEAD)
    assert checked(repo, "--jobs", "1", "--no-cache") == checked(repo, "--jobs", "7", "--no-cache")


@pytest.mark.parametrize(
    "conftest",
    [
        "import os\n\ndel os.fork\n",
        "import threading\n\nthreading.Thread(target=threading.Event().wait, daemon=True).start()\n",
    ],
    ids=["missing", "unsafe"],
)
def test_without_fork_the_exact_lane_gives_the_same_result(tmp_path, conftest):
    head = {path: text for path, text in shop.HEAD.items() if path != "tests/test_shipping.py"}
    forked, fresh = (
        checked(pull_request(tmp_path / name, shop.BASE | base, head))
        for name, base in (("forked", {}), ("fresh", {"conftest.py": conftest}))
    )
    assert (fresh["verdict"], fresh["mutation"]) == (forked["verdict"], forked["mutation"])
    assert statuses(fresh)["killed"] and statuses(fresh)["survived"]


def test_a_mutant_that_only_disagrees_with_what_import_built_survives(tmp_path):
    code = """
        def key(name):
            return name.lower()


        PRICES = {key("Tea"): 3}
        """
    test = "from shop.new import PRICES, key\n\n\ndef test_it():\n    assert PRICES[key('TEA')] == 3\n"
    repo = change(tmp_path, code, test)
    report = checked(repo, "--mutants", "all")
    assert mutant_with(report, "    return name.upper()")["status"] == "survived"
    assert_agrees_with_plain_pytest(repo, report)


def test_a_mutant_that_would_break_the_import_has_crashed_even_if_a_test_calls_it(tmp_path):
    code = "def twice(n):\n    return n * 2\n\n\nSIX = twice(3) + 0\n"
    test = "from shop import new\n\n\ndef test_it():\n    assert new.twice(1) == 2\n"
    assert mutant_with(checked(change(tmp_path, code, test)), "    pass")["status"] == "crashed"


def test_a_session_fixture_is_built_by_the_mutant_that_it_runs(tmp_path):
    code = "def stock():\n    return [3]\n\n\ndef doubled(items):\n    return items * 2\n"
    test = """
        import pytest

        from shop import new


        @pytest.fixture(scope="session")
        def items():
            return new.stock()


        def test_first(items):
            assert items


        def test_second(items):
            assert new.doubled(items) == [3, 3]
        """
    assert set(statuses(checked(change(tmp_path, code, test)))) == {"killed"}


def test_a_mutant_is_killed_by_the_test_that_it_pollutes(tmp_path):
    code = "OPEN = []\n\n\ndef visit():\n    OPEN.append(1)\n    OPEN.clear()\n    return True\n"
    test = """
        from shop import new


        def test_visit():
            assert new.visit()


        def test_closed():
            assert not new.OPEN
        """
    killed = mutant_with(checked(change(tmp_path, code, test), "--mutants", "all"), "    pass\n     return True")
    assert killed["killed_by"] == "tests/test_new.py::test_closed"


def test_a_failure_of_the_harness_is_no_kill(tmp_path):
    test = """
        import os

        from shop import new

        FIRST = os.getpid()


        def test_it():
            assert new.twice(2) and os.getpid() == FIRST
        """
    report = checked(change(tmp_path, "def twice(n):\n    return n * 2\n", test))
    assert mutant_with(report, "    return n * 3")["status"] == "survived"


def test_a_mutant_that_eats_memory_is_stopped(tmp_path):
    code = "def buffer(size):\n    return bytearray(min(size, 4) if size > 0 else 1 << 36)\n"
    test = "from shop import new\n\n\ndef test_it():\n    assert len(new.buffer(1)) == 1\n"
    mutant = mutant_with(
        checked(change(tmp_path, code, test)), "    return bytearray(min(size, 4) if size > 1 else 1 << 36)"
    )
    assert (mutant["status"], mutant["reason"]) == ("crashed", "it used up its memory")


def test_a_mutant_cannot_delete_files(tmp_path):
    precious = tmp_path / "precious.txt"
    precious.write_text("mine")
    code = """
        import os


        def tidy(paths):
            for path in paths:
                if path[-4:] == ".tmp":
                    os.remove(path)
        """
    test = f"""
        from shop import new


        def test_it(tmp_path):
            (tmp_path / "a.tmp").touch()
            new.tidy(["shop/cart.py", {str(precious)!r}, str(tmp_path / "a.tmp")])
            assert not list(tmp_path.iterdir())
        """
    repo = change(tmp_path, code, test)
    assert mutant_with(checked(repo), '        if path[-4:] != ".tmp":')["status"] == "crashed"
    assert (precious.read_text(), git(repo, "status", "--porcelain", "--ignored")) == ("mine", "")


def test_what_the_tests_write_to_the_work_tree_is_undone(tmp_path):
    test = """
        import os

        from shop import new


        def test_it():
            open("out.log", "w").close()
            with open("data.txt", "a") as file:
                file.write("more")
            os.remove("old.txt")
            assert new.one() == 1
        """
    repo = change(tmp_path, "def one():\n    return 1\n", test, {"data.txt": "data", "old.txt": "old"})
    assert set(statuses(checked(repo))) == {"killed"}
    assert git(repo, "status", "--porcelain", "--ignored") == ""


def test_a_test_that_now_hangs_blocks_and_the_rest_still_run(tmp_path):
    base = shop.BASE | {".soma/config.yml": "test_timeout: 4\n", "tests/test_z.py": "def test_z():\n    assert 1\n"}
    hangs = "import time\n\n\ndef total(prices):\n    time.sleep(999)\n"
    report = checked(pull_request(tmp_path, base, {"shop/cart.py": hangs}))
    first = report["findings"][0]
    assert (first["level"], first["path"], report["tests"]["passed"]) == ("block", "tests/test_cart.py", 1)


def test_a_suite_that_cannot_pass_here_measures_nothing(tmp_path):
    broken = {
        "conftest.py": "import pytest\n\n\n@pytest.fixture(autouse=True)\ndef db():\n    raise OSError('no db')\n"
    }
    report = checked(pull_request(tmp_path, shop.BASE | broken, shop.HEAD))
    assert report["verdict"] == "REVISE"
    assert {each["reason"] for each in report["unmeasured"] if each["symbol"]} == {"no test passes in this environment"}


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True, check=False).stdout
    return state[:1] not in ("", "Z")


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL], ids=lambda stop: stop.name)
@pytest.mark.parametrize("when", ["True", "new.one() != 1"], ids=["baseline", "mutant"])
def test_a_stopped_check_leaves_no_process_and_no_change(tmp_path, stop, when):
    pids, scratch = tmp_path / "pids", tmp_path / "scratch"
    scratch.mkdir()
    test = f"""
        import os
        import subprocess
        import time

        from shop import new


        def test_it():
            if {when}:
                open("litter.txt", "w").close()
                child = subprocess.Popen(["sleep", "999"], start_new_session=True)
                with open({str(pids)!r}, "w") as file:
                    print(os.getpid(), child.pid, file=file)
                time.sleep(999)
        """
    repo = change(tmp_path, "def one():\n    return 1\n", test)
    env = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(soma_command(*check_arguments("--jobs", "1")), cwd=repo, env=env) as check:
        wait_for(lambda: pids.exists() and pids.read_text())
        check.send_signal(stop)
    assert check.returncode in (128 + stop, -stop)
    wait_for(lambda: not list(scratch.iterdir()) and not any(map(is_alive, pids.read_text().split())))
    assert git(repo, "status", "--porcelain", "--ignored") == ""


def test_the_probe_calls_none_of_a_tests_mocks(tmp_path):
    code = """
        import os
        import subprocess


        def save(file):
            if not os.path.isdir(file):
                subprocess.run(["echo", "saving"], check=True)
                with open(file, "w") as stream:
                    stream.write("saved")
        """
    test = """
        import pathlib
        from unittest import mock

        from shop import new


        def test_it():
            with mock.patch("os.path.isdir", return_value=False) as isdir, mock.patch("os.lstat") as lstat:
                new.save("data.txt")
            assert (isdir.call_count, lstat.call_count, pathlib.Path("data.txt").read_text()) == (1, 0, "saved")
        """
    repo = change(tmp_path / "my-packages", code, test, {"data.txt": "data"})
    assert checked(repo, "--skip", "mutation")["tests"] == {"passed": 2, "failed": 0, "skipped": 0}
    assert git(repo, "status", "--porcelain") == ""


RUN_SCRIPT = """
    import subprocess
    import sys


    def test_it():
        said = subprocess.check_output([sys.executable, {}"shop/new.py"], text=True)
        assert said.startswith("shop/new.py None")
    """
SCRIPT = "import sys\n\n\ndef main():\n    print(2 + 3)\n\n\nprint(sys.argv[0], __package__)\nmain()\n"


def test_a_mutated_script_is_started_as_the_original_is(tmp_path):
    repo = change(tmp_path, SCRIPT, RUN_SCRIPT.format(""))
    report = checked(repo)
    assert (report["verdict"], mutant_with(report, "    pass")["status"]) == ("REVISE", "survived")
    assert_agrees_with_plain_pytest(repo, report)


def test_what_only_an_isolated_child_runs_is_unmeasured(tmp_path):
    report = checked(change(tmp_path, SCRIPT, RUN_SCRIPT.format('"-I", ')))
    assert (set(statuses(report)), "-I" in report["unmeasured"][0]["reason"]) == ({"skipped"}, True)


def test_what_sqlite_and_a_shell_write_is_undone(tmp_path):
    test = """
        import os
        import sqlite3

        from shop import new

        KEPT = []


        def test_it():
            KEPT.append(database := sqlite3.connect("shop.db"))
            database.executescript("pragma journal_mode=wal; create table sold (item)")
            os.system("echo more >> data.txt; touch out.bin; rm old.txt")
            assert new.one() == 1
        """
    repo = change(tmp_path, "def one():\n    return 1\n", test, {"data.txt": "data", "old.txt": "old"})
    assert (set(statuses(checked(repo))), git(repo, "status", "--porcelain")) == ({"killed"}, "")


def test_one_survivor_does_not_hide_another(tmp_path):
    code = "MOST = 9\n\n\ndef check(n):\n    print(n > MOST)\n"
    test = "import pytest\n\n\n@pytest.mark.parametrize('n', range(101))\ndef test_it(n):\n    assert n != 'MOST'\n"
    base = {"tests/test_z.py": "def test_z():\n    import shop.new\n\n    shop.new.check(1)\n"}
    report = checked(change(tmp_path, code, "import shop.new\n" + test, base))
    assert [mutant_with(report, line)["status"] for line in ("MOST = None", "    pass")] == ["killed", "survived"]


def test_a_mutant_that_adds_tests_is_not_called_a_survivor(tmp_path):
    test = """
        import pytest

        from shop import new


        @pytest.mark.parametrize("level", range(new.LEVELS))
        def test_it(level):
            assert level < 3
        """
    assert mutant_with(checked(change(tmp_path, "LEVELS = 3\n", test)), "LEVELS = 4")["status"] == "skipped"


@pytest.mark.parametrize(("folder", "verdict"), [("vectors", "PASS"), ("samples", "BLOCK")])
def test_a_new_test_is_not_blamed_for_a_folder_that_old_ones_miss_too(tmp_path, folder, verdict):
    test = f"def test_{{0}}():\n    open('{tmp_path}/{{1}}/{{0}}')\n".format
    old = test("old", "vectors")
    repo = pull_request(tmp_path, {"test_it.py": old}, {"test_it.py": old + test("new", folder)})
    report = checked(repo, "--only", "tests")
    assert (report["verdict"], bool(report["unmeasured"])) == (verdict, verdict == "PASS")


def test_an_error_that_only_the_work_tree_gives_is_no_regression(tmp_path):
    test = f"import os\ndef test_it():\n    if os.getcwd().startswith({str(tmp_path)!r}):\n        raise OSError(18)\n"
    repo = pull_request(tmp_path, shop.BASE | {"tests/test_place.py": test}, {"shop/new.py": "SIZE = 1"})
    report = checked(repo, "--only", "tests")
    (finding,) = report["findings"]
    assert [each["path"] for each in report["unmeasured"]] == ["tests/test_place.py"]
    assert (finding["level"], "in a scratch folder" in finding["message"]) == ("note", True)


def test_a_test_that_races_with_a_program_and_loses_twice_is_only_flaky(tmp_path):
    runs = tmp_path / "runs"
    test = f"""
        import subprocess


        def test_it():
            assert len(subprocess.check_output("echo >> {runs}; cat {runs}", shell=True)) > 3
        """
    (finding,) = checked(pull_request(tmp_path, shop.BASE, {"tests/test_new.py": test}))["findings"]
    assert (finding["level"], "flaky" in finding["message"]) == ("revise", True)


@pytest.mark.skipif(not os.path.isdir("/dev/shm"), reason="there is no /dev/shm")
def test_a_work_tree_in_memory_is_left_as_it_was():
    test = "def test_it():\n    open(__file__.rpartition('/')[0] + '/../data.txt', 'w').close()\n"
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        repo = change(Path(folder), "X = 1\n", test, {"data.txt": "data"})
        checked(repo)
        assert (repo / "data.txt").read_text() == "data"


def test_moving_a_file_into_a_folder_does_not_open_the_folder_to_mutants(tmp_path):
    precious = tmp_path / "mine/precious.txt"
    write(tmp_path, {"mine/precious.txt": "mine"})
    test = f"""
        import os

        from shop import new


        def test_it(tmp_path):
            os.system(f"touch {{tmp_path}}/a; mv {{tmp_path}}/a {precious.parent}")
            if new.one() != 1:
                os.remove({str(precious)!r})
        """
    checked(change(tmp_path, "def one():\n    return 1\n", test))
    assert precious.read_text() == "mine"


def test_a_failing_test_that_then_skips_itself_has_not_passed(tmp_path):
    test = f"""
        import os

        import pytest

        from shop import cart


        def test_total():
            if os.path.exists({str(tmp_path / "failed")!r}):
                pytest.skip()
            if cart.total([1, 2]) != 3:
                os.mkdir({str(tmp_path / "failed")!r})
                pytest.fail("wrong")
        """
    base = shop.BASE | {"tests/test_cart.py": test}
    repo = pull_request(tmp_path, base, {"shop/cart.py": "def total(prices):\n    return 0\n"})
    assert checked(repo, "--skip", "mutation")["verdict"] != "PASS"
