"""The public API: changes to it are announced, and the examples keep to it."""

import ast
import re
from collections import Counter
from collections.abc import Iterator

from soma_action.analysis.project import Namespace
from soma_action.model.rules import Cell, Example, Examples, Falsifier, RuleCheck
from soma_action.rules.genesis.drafts import anchored, listed, slug
from soma_action.rules.genesis.survey import Survey

MIN_EXPORTS, MIN_EXAMPLES, MIN_COMMITS = 5, 3, 3


def public_api(survey: Survey, commits: Counter[str]) -> Iterator[Cell]:
    """`commits` is how many changed each file."""
    for package in sorted(survey.packages, key=lambda each: -len(survey.packages[each])):
        yield from _announced(survey, package, commits)
        yield from _examples_keep_to_it(survey, package)


def _announced(survey: Survey, package: str, commits: Counter[str]) -> Iterator[Cell]:
    name, front = package.rpartition("/")[2], f"{package}/__init__.py"
    body = survey.body(front)
    own = [each for each in body if isinstance(each, ast.ImportFrom)]
    own = [each for each in own if each.level or (each.module or "").partition(".")[0] == name]
    imported = [alias.asname or alias.name for each in own for alias in each.names]
    names = Namespace(front, survey.tree.source(front)).exports or imported
    exports = sorted({each for each in names if each[:1].isalpha()})
    # A file with logic of its own changes for many reasons besides the API.
    definitions = [each for each in body if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)]
    if len(exports) < MIN_EXPORTS or sum(each.name[0] != "_" for each in definitions) > 1 or not survey.changelog:
        return
    # So does one that holds the version, unless the backtest can show otherwise.
    if commits[front] < MIN_COMMITS and re.search(r"""(?im)^_*version\w*\s*(:.*)?=\s*["'(]""", survey.text(front)):
        return
    log = re.sub(r"/$", "/1.md", survey.changelog[0]).lstrip("/")
    yield Cell(
        id=slug("api", name),
        type="plasmodesma",
        hypothesis=f"When what `{name}` exports changes with no entry in the changelog, users find out by upgrading.",
        falsification=Falsifier(clean_changes=30),
        target_paths=(anchored(front),),
        check=RuleCheck(requires_change=tuple(survey.changelog)),
        examples=Examples(fires=(Example(edits=(front,)),), quiet=(Example(edits=(front, log)),)),
        body=f"`{front}` exports {len(exports)} names. Say in the changelog which are new, renamed or gone.",
    )


def _examples_keep_to_it(survey: Survey, package: str) -> Iterator[Cell]:
    name = package.rpartition("/")[2]
    parts = {path[len(package) + 1 :].partition("/")[0].removesuffix(".py") for path in survey.packages[package]}
    private = [f"{name}.{part}" for part in sorted(parts) if re.fullmatch(r"_[A-Za-z]\w*", part)]
    examples = [path for path in survey.having("example") if name in survey.words(path)]
    folders = sorted({path.partition("/")[0] for path in examples} - {package.partition("/")[0]})
    examples = [path for path in examples if path.partition("/")[0] in folders]
    if len(private) < 2 or len(examples) < MIN_EXAMPLES:
        return
    yield Cell(
        id=slug("api", name, "examples"),
        type="chloroplast",
        hypothesis=f"Users copy the examples, so one that imports a private module of `{name}` makes that public.",
        falsification=Falsifier(clean_changes=50),
        target_paths=tuple(f"{anchored(folder)}/**/*.py" for folder in folders),
        check=RuleCheck(forbid_import=tuple(private)),
        examples=Examples(
            fires=(Example(code=f"import {private[0]}", path=examples[0]),),
            quiet=(Example(code=f"import {name}", path=examples[0]),),
        ),
        body=f"None of the {len(examples)} example files imports {listed(private, 'or')}. Export what one needs.",
    )
