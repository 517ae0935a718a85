"""The commands in a shell script that can fail a build, and whether they still can."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_KINDS = {
    "test": "pytest py.test unittest nosetests nose2 trial ward",
    "lint": "ruff flake8 pylint pyflakes pycodestyle pydocstyle black isort lint-imports",
    "type": "mypy pyright basedpyright pytype pyre ty pyrefly",
    "security": "bandit pip-audit safety",
    "coverage": "diff-cover",
}
KIND_OF = {tool: kind for kind, tools in _KINDS.items() for tool in tools.split()}
RUNNER = "runner"
"""The kind of a command that runs others, which may be checks of any kind."""
UNKNOWN = "unknown"
"""The kind of a command that is neither a known check nor a known chore."""
_PREPARING = re.compile(
    r"(?:echo|printf|cd|ls|cat|cp|mv|rm|mkdir|export|set|source|git|curl|wget|twine|true|exit|fi|done|venv|build|pip3?"
    r"|coverage|codecov|coveralls|[\w$()]+ (?:-\S+ )*(?:pip|install|sync|lock|update|add|venv|config|build|clean|docs?"
    r"|publish|release))(?: .*)?|(?:actions|codecov|coverallsapp|pypa)/.*|\S*(?:setup|install)\S*|\W*|\w+=.*"
)
_RUNNERS = {"tox", "nox", "make", "$(MAKE)", "just", "pre-commit", "prek", "invoke", "inv", "poe", "task", "hatch"}
_WRAPPER = re.compile(
    r"""(\w+=("[^"]*"|'[^']*'|\S*)|[({!]|if|then|else|do|time|env|sudo|exec|xvfb-run|timeout\s+\S+|uvx|npx|bash|sh"""
    r"|(\S*/)?(uv|uv\s+tool|poetry|pdm|pipenv|pipx|rye|pixi|conda|coverage)\s+run"
    r"|(\S*/)?(python[\d.]*|py|pypy3?|\$[({]?PY\w*[)}]?|\{envpython\})(\s+-[XW]\s*\S+)*"
    r"|--(with|extra|group|only-group|python|source|from|rcfile|project)\s+\S+|-[\w-]+(=\S+)?)\s+"
)
_TASK_MANAGER = re.compile(r"(pixi|pdm|rye|pipenv|poetry|uv) run ")
_SEPARATOR = re.compile(r"(\|\||&&|[;|])")
_ACCEPTING = r"(\[+|test) \$\? +(-eq|-le|==?) +1\b"
_SHRUG = re.compile(rf"[({{ ]*(true|:|/bin/true|exit 0|echo\b.*|printf\b.*|{_ACCEPTING})\W*")
_NO_VERDICT = re.compile(rf'{_ACCEPTING}|\becho "[^"\n]*"(?! *>)')
_ONLY_PRINTS = re.compile(r"then\s+echo[^;\n>&]*[;\s]+fi\b")
_TOOTHLESS = re.compile(r"--exit-zero|--collect-only|--co\b|--suppress-tests-failed-exit-code|--fix-only")
_CHECKING = re.compile(r"test|lint|check|typ|mypy|cov|style|flake|qa\b|verify|\bci\b")
_CHORE = re.compile(r"\b(install|clean|build|docs?|publish|release|upload|deploy|autoupdate)\b|--(notest|version|help)")
TIMING = re.compile(r"bench|codspeed|fuzz")
_OTHER_WORK = re.compile(r"lint|typ|mypy|pyright|style|flake|ruff|format|spell|pre-?com|prek|docs?\b|build|audit")
_TEST_WORK = re.compile(r"test|cov|(?:-e|-s|-f|,)[ =]?(?:py(?:py|\d|\b)|\$)")


@dataclass(frozen=True)
class Gate:
    tool: str
    kind: str
    command: str
    line: int
    excuse: str | None = None
    """What keeps its failure from failing the build."""
    excused_build: str | None = None
    """The one value of a matrix for which the excuse holds."""


def gates_in(script: str, first_line: int, excuse: str | None = None, *, pipefail: bool = True) -> Iterator[Gate]:
    script = re.sub(r"\$\{\{.*?\}\}", "$EXPRESSION", script)
    script = re.sub(r"\$\([^()|\n]*\|[^()\n]*\)", "$EXPRESSION", script)
    script = re.sub(r"(?m)(^|[ \t])#.*", "", script)
    pipefail = pipefail or "pipefail" in script
    # A script that looks at a status, or has a way to fail, may be putting the failure off.
    is_deferring = re.search(r"\$\?|PIPESTATUS|exit +[^0\s]", _NO_VERDICT.sub("", script))
    number = first_line
    for line in re.split(r"(?<!\\)\n", script):
        parts = [each.strip() for each in _SEPARATOR.split(line.replace("\\\n", " "))]
        for index in range(0, len(parts), 2):
            if parts[index] == "set +e" and not is_deferring and not script.rstrip().endswith(line.strip()):
                excuse = excuse or "`set +e`"
            elif parts[index] == "exit 0" and line.rstrip() == "exit 0" and not re.search(r"\b(if|case)\b", script):
                excuse = excuse or "an `exit 0` before it"
            if found := _tool(parts[index]):
                own = None if is_deferring else _excuse(parts[index], parts[index + 1 :], pipefail)
                if parts[index].startswith("if ! ") and not is_deferring and _ONLY_PRINTS.search(script):
                    own = "an `if` that only prints"
                elif parts[index].endswith(" &") and "wait" not in script:
                    own = "a trailing `&`"
                yield Gate(*found, " ".join(parts[index].split()), number, excuse or own)
            else:
                yield from unless_preparing(parts[index], number)
        number += line.count("\n") + 1


def unless_preparing(command: str, line: int) -> Iterator[Gate]:
    if not _PREPARING.fullmatch(_unwrapped(command)):
        yield Gate("", UNKNOWN, " ".join(command.split()), line)


def _unwrapped(command: str) -> str:
    while wrapper := _WRAPPER.match(command):
        command = command[wrapper.end() :]
    return command


def _tool(command: str) -> tuple[str, str] | None:
    manager, command = _TASK_MANAGER.match(command), _unwrapped(command)
    first, _, rest = command.strip("()").partition(" ")
    first = "$(MAKE)" if command.startswith("$(MAKE)") else first
    tool = re.sub(r"^\$[({](\w+)[)}]?$", lambda found: found[1].lower(), re.split(r"[@=]", first.rpartition("/")[2])[0])
    if (checker := re.search(r"--(\w+) .*-m ?\1\b", rest)) and KIND_OF.get(tool) == "test" and checker[1] in KIND_OF:
        return checker[1], KIND_OF[checker[1]]  # a plugin's checks, and no tests
    if tool in KIND_OF:
        return None if "--version" in rest else (tool, KIND_OF[tool])
    if re.fullmatch(r"test_\w+|tests\.\w[\w.]*", tool):  # a module of tests, run with `-m`
        return tool, "test"
    if tool == "coverage" and rest.startswith("report"):
        return tool, "report"
    if tool in ("setup.py", "manage.py") and rest.startswith("test"):
        return tool, "test"
    is_script = re.fullmatch(r"[\w./-]+\.(sh|py)|\.?/?(scripts?|bin|ci)/\S+", first) or tool in (
        "test",
        "lint",
        "check",
    )
    if (first in _RUNNERS or tool in _RUNNERS or is_script) and not rest.startswith(("-f ", "-z ", "-n ", '"', "$(")):
        return (
            None if _CHORE.search(command) and not _CHECKING.search(command.replace("--notest", "")) else (tool, RUNNER)
        )
    return (manager[1], RUNNER) if manager and _CHECKING.match(first) and tool != "coverage" else None


def is_checking(gate: Gate) -> bool:
    """Whether a command is known to check something. A script may do anything."""
    return gate.kind != RUNNER or gate.tool in ("tox", "nox", "pre-commit") or bool(_CHECKING.search(gate.command))


def may_test(gate: Gate) -> bool:
    """Whether it can fail the build for a test. A runner can, unless it is told to do only other work."""
    if gate.excuse or gate.kind not in ("test", RUNNER):
        return False
    if "--notest" in gate.command:
        return False
    told = gate.command.rpartition(f"{gate.tool} ")[2]
    if TIMING.search(re.sub(r"--(?:ignore|benchmark-(?:skip|disable))(?:[ =]\S+)?|\bnot \w+", "", told)):
        return False
    return gate.kind == "test" or bool(_TEST_WORK.search(told)) or not _OTHER_WORK.search(f"{gate.tool} {told}")


def _excuse(command: str, rest: list[str], pipefail: bool) -> str | None:
    if flag := _TOOTHLESS.search(command):
        return f"`{flag[0]}`"
    for separator, following in zip(rest[::2], rest[1::2], strict=True):
        if separator == "||":
            word = following.lstrip("({ ").partition(" ")[0].rstrip(")")
            shown = following if "$? " in following and word != "echo" else word.replace("exit", "exit 0")
            return f"`|| {shown}`" if _SHRUG.fullmatch(following) and "false" not in " ".join(rest) else None
        if separator == ";":
            return f"`; {following}`" if following in ("true", "exit 0") else None
        if separator == "|" and not pipefail:
            return "a pipe without `pipefail`"
    return None
