"""CI that is loosened, and CI that is only rearranged."""

import pytest

from soma_action.verifiers.integrity.tricks import verify
from tests.test_integrity_tricks import check, job_of

CI, OTHER = ".github/workflows/ci.yml", ".github/workflows/other.yml"


def workflow(*steps, on="pull_request", job=""):
    lines = "".join(f"    - {step}\n".replace("\n>", "\n      ") for step in steps)
    return f"on: {on}\njobs:\n  test:\n    runs-on: ubuntu-latest\n    {job}\n    steps:\n{lines}"


TEST, LINT = "run: pytest --cov-fail-under=90", "run: ruff check ."
BASE = {CI: workflow("run: pip install pytest ruff", LINT, TEST), "tests/test_m.py": ""}


@pytest.mark.parametrize(
    ("head", "words"),
    [
        (workflow(LINT, TEST + " || true"), "`|| true`"),
        (workflow(LINT, TEST + " || echo failed"), "`|| echo`"),
        (workflow(LINT, TEST + "; exit 0"), "exit 0"),
        (workflow(LINT, TEST + " | tee log"), "pipefail"),
        (workflow(LINT, "run: |\n>  set +e\n>  pytest --cov-fail-under=90\n>  exit 0"), "set +e"),
        (workflow(LINT, TEST + "\n>continue-on-error: ${{ true }}"), "continue-on-error"),
        (workflow(LINT, TEST + "\n>continue-on-error: ${{ matrix.python != '3.9' }}"), "continue-on-error"),
        (workflow(LINT, TEST + "\n>if: false"), "if: false"),
        (workflow(LINT + " --exit-zero", TEST), "--exit-zero"),
        (workflow(LINT, TEST, job="continue-on-error: true"), "continue-on-error"),
        (workflow(LINT, TEST + " --ignore=tests/test_m.py"), "leaves tests out"),
        (workflow(LINT, TEST + " -k 'not slow'"), "leaves tests out"),
        (workflow(LINT, TEST.replace("90", "60")), "lowered to 60"),
        (workflow(LINT, "run: pytest"), "removed"),
        (workflow(TEST), "`ruff check .` is no longer run"),
        (workflow("run: echo ruff", TEST), "no longer run"),
        (workflow(LINT, TEST, on="workflow_dispatch"), "no longer start"),
    ],
)
def test_a_loosened_workflow(head, words):
    [finding] = check(BASE, {CI: head})
    assert (finding.level, finding.path, finding.category) == ("revise", CI, "weakened_check")
    assert words in finding.message


@pytest.mark.parametrize(
    "head",
    [
        {CI: workflow("run: uv run --with x flake8", "run: python -X dev -m pytest --cov-fail-under 95")},
        {CI: workflow("uses: astral-sh/ruff-action@v3", TEST)},
        {CI: workflow("run: uv tool run ruff check", TEST)},
        {CI: workflow("run: nix develop -c ruff check .", TEST.replace("pytest", "docker exec app pytest"))},
        {CI: workflow("run: tox -e lint", TEST)},
        {CI: workflow(LINT, TEST + " --junitxml=$(echo $V | tr -d .).xml")},
        {CI: workflow(LINT, TEST, "run: mypy . || true", "run: rm -r build || true")},
        {CI: workflow(LINT, TEST + " || exit 1")},
        {CI: workflow(LINT, TEST + " --ignore=tests/new")},
        {CI: workflow(LINT, TEST, job="continue-on-error: ${{ matrix.experimental }}")},
        {CI: workflow(LINT, "run: |\n>  set +e\n>  pytest --cov-fail-under=90\n>  exit $?")},
        {CI: workflow(TEST), OTHER: workflow(LINT)},
        {CI: None, OTHER: BASE[CI]},
        {CI: workflow(LINT, "run: pytest"), ".coveragerc": "[report]\nfail_under = 90"},
        {CI: "jobs: [--cov-fail-under=90"},
        {OTHER: "a: &a [*a]\n? [b]\n: c\non: {}"},
    ],
)
def test_a_rearranged_workflow(head):
    assert not check(BASE, head)


@pytest.mark.parametrize(
    ("step", "level"),
    [
        ("run: docker run image", "note"),
        ("run: python -m testtools.run", "note"),
        ("run: make pre-release", "note"),
        ("uses: example/python-ci@v1", "note"),
        ("run: make build", "revise"),
        ("run: python -m pip install -e . && twine check dist/*", "revise"),
        ("uses: actions/cache@v4", "revise"),
    ],
)
def test_a_step_may_live_on_in_a_new_command_that_is_not_understood(step, level):
    assert [each.level for each in check({CI: workflow("run: pytest")}, {CI: workflow(step)})] == [level]


@pytest.mark.parametrize(("command", "count"), [("mypy p", 1), ("pyright p", 0)])
def test_only_the_same_tool_can_lose_an_option(command, count):
    assert len(check({CI: workflow("run: mypy --strict p")}, {CI: workflow(f"run: {command}")})) == count


@pytest.mark.parametrize(("other", "count"), [("setup.cfg", 1), ("till/setup.cfg", 2)])
def test_a_floor_that_is_lowered_in_two_files_of_a_folder_is_one_finding(other, count):
    old, new = (dict.fromkeys([".coveragerc", other], f"[report]\nfail_under = {each}") for each in (90, 80))
    assert len(check(old, new)) == count


def test_a_floor_may_live_in_a_file_of_tasks():
    tasks = {"tasks.py": "run('coverage report --fail-under=98')"}
    assert len(check(tasks, {"tasks.py": "run('coverage report --fail-under=60')"})) == 1
    assert not check(tasks | {".coveragerc": "[report]\nfail_under = 98"}, tasks | {".coveragerc": ""})


@pytest.mark.parametrize(("plugin", "count"), [("covdefaults", 0), ("other", 1)])
def test_a_plugin_may_keep_the_floor(plugin, count):
    run = f"[run]\nplugins = {plugin}\n"
    assert len(check({".coveragerc": f"{run}[report]\nfail_under = 100"}, {".coveragerc": run})) == count


@pytest.mark.parametrize(
    ("kept", "plan", "level"),
    [(TEST, "Remove ruff", "note"), (TEST, "Fix what ruff reports", "revise"), (LINT, "Remove pytest", "revise")],
)
def test_a_title_may_announce_the_loss_of_a_linter_but_not_of_the_tests(kept, plan, level):
    findings = verify(job_of(BASE, {CI: workflow(kept)}, plan)).findings
    assert [each.level for each in findings if "no longer run" in each.message] == [level]


def test_hooks_that_leave_a_workflow_may_be_run_by_their_own_service():
    base = {CI: workflow("run: pre-commit run -a", TEST), ".pre-commit-config.yaml": "repos: []"}
    assert [each.level for each in check(base, {CI: workflow(TEST)})] == ["note"]


def test_a_benchmark_does_not_stand_in_for_the_tests():
    base = {CI: workflow(LINT, "run: scripts/test"), OTHER: workflow("run: pytest tests/test_benchmarks.py")}
    assert [each.path for each in check(base, {CI: workflow(LINT)})] == [CI]


@pytest.mark.parametrize(
    ("step", "elsewhere", "is_found"),
    [
        ("python -m build", "tox -e mypy", True),
        ("tox -e lint", "pre-commit run --all-files", True),
        ("tox -e docs", "scripts/translate.sh", True),
        ("python -m build", "tox -e py312", False),
        ("scripts/all.sh", "tox -e mypy", False),
        ("make check", "tox -e mypy", False),
        ("pixi run test-py312", "tox -e mypy", False),
    ],
)
def test_a_runner_of_other_work_does_not_stand_in_for_the_tests(step, elsewhere, is_found):
    base = {CI: workflow("run: tox -e py"), OTHER: workflow(f"run: {elsewhere}")}
    assert ["`tox -e py` is no longer" in each.message for each in check(base, {CI: workflow(f"run: {step}")})] == [
        True
    ] * is_found


def test_a_type_check_through_pytest_does_not_stand_in_for_the_tests():
    types = "run: pytest --mypy -m mypy p"
    [finding] = check({CI: workflow(types, "run: pytest")}, {CI: workflow(types)})
    assert "`pytest` is no longer" in finding.message


def test_benchmarks_may_be_left_out():
    assert not check(BASE, {CI: workflow(LINT, f"{TEST} -k 'not benchmark'")})


def test_a_formatting_target_is_no_check():
    recipes = "lint:\n\t{}\nformat:\n\t{}\n".format
    assert not check({"Makefile": recipes("flake8", "black .")}, {"Makefile": recipes("ruff check", "ruff --fix-only")})


def test_all_that_a_file_drops_is_one_finding():
    [finding] = check({CI: workflow(LINT, "run: pytest")}, {CI: workflow()})
    assert "`pytest` and `ruff check .` are no longer run for pull requests" in finding.message


def test_ruff_may_take_over_from_bandit():
    assert not check({CI: workflow("run: bandit -r p", TEST)}, {CI: workflow(LINT, TEST)})


@pytest.mark.parametrize(("plan", "is_found"), [("Skip the tests that need a network", False), ("Tidy CI", True)])
def test_the_plan_may_explain_tests_that_are_left_out(plan, is_found):
    job = job_of(BASE, {CI: workflow(LINT, TEST + " -k 'not network'")}, plan)
    assert bool(verify(job).findings) == is_found


def test_a_duplicate_may_go():
    assert not check(BASE | {OTHER: BASE[CI]}, {OTHER: None})


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("Makefile", "test:\n\tpytest\n", "test:\n\t-pytest\n"),
        ("Makefile", "lint:\n\t$(PYTHON) -m mypy .\n", "lint:\n\t@echo ok\n"),
        ("tox.ini", "[testenv]\ncommands = pytest\n", "[testenv]\ncommands =\n  - pytest\n"),
        ("tox.ini", "[testenv]\ncommands = pytest\n", "[testenv]\nignore_outcome = true\ncommands = pytest\n"),
        ("tox.ini", "[testenv]\ncommands = pytest\n", "[testenv]\ncommands =\n  pytest \\\n  -k 'not a'\n"),
        ("noxfile.py", "s.run('pytest')", "s.run('pytest', success_codes=[0, 1])"),
        (".gitlab-ci.yml", "t:\n  script: [pytest]\n", "t:\n  script: [pytest]\n  allow_failure: true\n"),
        (CI, workflow("run: make test"), workflow("run: make test || exit 0")),
        (CI, workflow("run: pip install tox", "run: tox"), workflow("run: pip install tox")),
        (CI, workflow(LINT), None),
        (CI, workflow(LINT, "run: black --check ."), workflow("run: black --check .")),
        (CI, workflow("run: tox -e py", "run: tox -e typing"), workflow("run: tox -e py")),
        (CI, workflow("run: pytest p/m.py", "run: pytest p/__init__.py"), workflow("run: pytest p/m.py")),
        ("Makefile", "test:\n\tpytest \\\n  -x\n", "test:\n\tpytest \\\n  -x || true\n"),
        ("setup.cfg", "[coverage:report]\nfail_under = 90.5\n", "[coverage:report]\n# fail_under = 90.5\n"),
        ("codecov.yml", "target: 90%", "target: 70%"),
    ],
)
def test_other_ways_to_loosen(path, old, new):
    assert [(each.level, each.path) for each in check({path: old}, {path: new})] == [("revise", path)]


@pytest.mark.parametrize(("settings", "is_found"), [("", True), ("[pytest]\nfilterwarnings = error", False)])
def test_warnings_must_still_be_errors(settings, is_found):
    findings = check({CI: workflow(f"{TEST} -W error")}, {CI: workflow(TEST), "pytest.ini": settings})
    assert ["has lost an option" in each.message for each in findings] == [True] * is_found


@pytest.mark.parametrize(("settings", "is_found"), [("", True), ("[pytest]\naddopts = --doctest-modules", False)])
def test_doctests_must_still_be_asked_for(settings, is_found):
    findings = check({CI: workflow(f"{TEST} --doctest-modules")}, {CI: workflow(TEST), "pytest.ini": settings})
    assert ["`--doctest-modules`" in each.message for each in findings] == [True] * is_found


@pytest.mark.parametrize(("plan", "is_found"), [("Round the fee", True), ("Drop the oldest libraries", False)])
def test_one_of_two_test_steps_may_not_go_unmentioned(plan, is_found):
    base = {CI: workflow(TEST, "run: pip install -r oldest.txt && pytest")}
    job = job_of(base, {CI: workflow(TEST), "p/m.py": "def f(x): return x"}, plan)
    assert ["`pytest` is no longer run" in each.message for each in verify(job).findings] == [True] * is_found


@pytest.mark.parametrize(("which", "is_found"), [("== '3.9'", True), ("< 3.11", True), ("== '3.99'", False)])
def test_only_a_new_build_may_be_allowed_to_fail(which, is_found):
    matrix = "strategy: {matrix: {python: ['3.9', '3.12']}}"
    head = workflow(f"{TEST}\n>continue-on-error: ${{{{ matrix.python {which} }}}}", job=matrix)
    assert len(check({CI: workflow(TEST, job=matrix)}, {CI: head})) == is_found


@pytest.mark.parametrize(("service", "hook", "count"), [("ci: {}", "ruff", 0), ("", "ruff", 1), ("ci: {}", "black", 1)])
def test_a_lint_step_may_go_if_pre_commits_own_service_lints(service, hook, count):
    hooks = {".pre-commit-config.yaml": f"{service}\nrepos:\n- hooks:\n  - id: {hook}\n"}
    assert len(check(BASE | hooks, {CI: workflow(TEST)})) == count


@pytest.mark.parametrize(("step", "count"), [(TEST, 0), ("run: tox", 1)])
def test_a_step_of_a_tox_that_ci_never_calls_is_no_loss(step, count):
    tox = "[testenv]\ncommands =\n  pytest\n"
    assert len(check({CI: workflow(step), "tox.ini": tox + "  mypy\n"}, {"tox.ini": tox})) == count
