"""Configuration that has one home today: constants, and reads of the environment."""

import ast
import re
from collections.abc import Iterator

from soma_action.model.rules import Cell, Example, Examples, Falsifier, RuleCheck
from soma_action.rules.genesis.drafts import listed, slug
from soma_action.rules.genesis.survey import Survey

MIN_CONSTANTS, MAX_CONSTANTS = 3, 30
_HOME = re.compile(r"_*(\w+_)?(conf(ig(uration)?)?|settings|const(ant)?s?|defaults|limits|env)(/__init__)?\.py$")
_SETTING = re.compile(r"(^|_)(DEFAULT|MAX|MIN|TIMEOUT|TTL|LIMIT|RETRIES|INTERVAL|PORT|URL)(_|$)")
_READS = r"^[^#\"'`]*\bos\.(environ\b|getenv\()"


def configuration(survey: Survey) -> Iterator[Cell]:
    found = [
        each for package, paths in survey.packages.items() for path in paths for each in _of(survey, package, path)
    ]
    yield from (cell for _, cell in sorted(found, key=lambda each: (-each[0], each[1].id)))
    for package in survey.packages:
        yield from _environment(survey, package)


def _of(survey: Survey, package: str, path: str) -> Iterator[tuple[int, Cell]]:
    # The words in a `constants.py` are mostly names for cases, which nobody tunes.
    holds_settings = _is_home(path) and "const" not in path.rpartition("/")[2]
    values = {
        name: value
        for name, value in _constants(survey, path)
        if holds_settings or _SETTING.search(name) or (_is_home(path) and not isinstance(value, str))
    }
    if len(values) < MIN_CONSTANTS:
        return
    others = [each for each in survey.packages[package] if each != path]
    users = [each for each in others if path in survey.imports(each) and not each.endswith("/__init__.py")]
    shared = [name for name in values if any(name in survey.words(each) for each in users)]
    names = [
        name
        for name in shared
        if not any(
            re.search(_defining([name]), survey.text(each), re.M) for each in others if name in survey.words(each)
        )
    ][:MAX_CONSTANTS]
    users = [each for each in users if survey.words(each).intersection(names)]
    if len(names) < MIN_CONSTANTS or len(users) < 2:
        return
    texts = [survey.text(each) for each in others]
    # Only a value that could not turn up by chance shows that a constant was copied.
    telling = [
        value
        for value in dict.fromkeys(values[name] for name in names)
        if isinstance(value, str) and re.fullmatch(r"(?=.*\w[:/._-]\w)[\w:/.-]{8,80}", value)
        if not any(f'"{value}"' in text or f"'{value}'" in text for text in texts)
    ]
    copied = [f"^[^#]*[\"']({'|'.join(map(re.escape, telling))})[\"']"] if telling else []
    module = survey.tree.module_name(path)
    fires = [f"{names[0]} = {values[names[0]]!r}", *(f"value = {each!r}" for each in telling[:1])]
    yield (
        len(names) * len(users),
        Cell(
            id=slug("constants", module),
            hypothesis=f"A second copy of a setting from `{module}` stays behind when the first is changed.",
            falsification=Falsifier(clean_changes=100),
            target_paths=survey.scope(package, [path]),
            check=RuleCheck(regex=(_defining(names), *copied)),
            examples=Examples(
                fires=tuple(Example(code=each, path=users[0]) for each in fires),
                quiet=(Example(code=f"from {module} import {names[0]}", path=users[0]),),
            ),
            describes=(f"/{path}",),
            body=f"{listed(names)} are each defined once, in `{path}`, and {len(users)} modules use them. "
            "Import them from there.",
        ),
    )


def _defining(names: list[str]) -> str:
    return rf"""^\s*({"|".join(names)})\s*(:[^=]+)?=\s*[-\d"']"""


def _is_home(path: str) -> bool:
    return any(_HOME.match(path, found.end()) for found in re.finditer("/", path))


def _constants(survey: Survey, path: str) -> Iterator[tuple[str, object]]:
    for statement in survey.body(path):
        match statement:
            case ast.Assign([ast.Name(name)], ast.Constant(value)) | ast.AnnAssign(
                ast.Name(name), _, ast.Constant(value)
            ):
                if re.fullmatch(r"[A-Z][A-Z0-9]*(_[A-Z0-9]+)+|[A-Z]{4,}", name) and type(value) in (int, float, str):
                    yield name, value


def _environment(survey: Survey, package: str) -> Iterator[Cell]:
    paths = survey.packages[package]
    reads = {
        path: count
        for path in paths
        if "os" in survey.words(path)
        if (count := sum(bool(re.search(_READS, line)) for line in survey.text(path).split("\n")))
    }
    if len(reads) != 1 or len(paths) < 4 or not _is_home(home := min(reads)) or reads[home] < MIN_CONSTANTS:
        return
    other = next(path for path in paths if path != home)
    yield Cell(
        id=slug("environment", package.rpartition("/")[2]),
        hypothesis=f"A setting that is read from the environment outside `{home}` is one that nobody can find.",
        falsification=Falsifier(clean_changes=100),
        target_paths=survey.scope(package, [home]),
        check=RuleCheck(regex=(_READS,)),
        examples=Examples(
            fires=(Example(code='debug = os.environ["DEBUG"]', path=other),),
            quiet=(Example(code='debug = os.environ["DEBUG"]', path=home),),
        ),
        body=f"All {reads[home]} reads of the environment are in `{home}`. Add the setting there.",
    )
