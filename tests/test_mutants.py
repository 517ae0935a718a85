"""From two versions of a file to its changed logic, and from that to mutants."""

import ast
import subprocess
import textwrap

import libcst as cst
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mutmut.mutation import mutators

from soma_action.analysis.change import Change, FileChange
from soma_action.analysis.downlevel import downlevel
from soma_action.analysis.mutants.edits import edited_bytes, patch
from soma_action.analysis.mutants.generate import EMPTIED, candidates_of
from soma_action.analysis.mutants.statement import variants_of
from soma_action.analysis.outline import outline_of
from soma_action.analysis.snapshot import Snapshot
from soma_action.analysis.source import Source
from soma_action.model.settings import Settings
from soma_action.system.subjects import measured_by, subjects_of


def logic_of(before, after, path="shop.py"):
    def side(text):
        data = text if isinstance(text, bytes) else textwrap.dedent(text).encode()
        return Snapshot(frozenset([path]), {path: Source(path, data)}.get)

    files = (FileChange(path, path),)
    change = Change(base_commit="b", head_commit="h", base=side(before), head=side(after), files=files)
    return [logic for subject in subjects_of(change, Settings()) for logic in subject.logic]


@pytest.mark.parametrize(
    ("omit", "is_measured"), [("_version.py", False), ("shop/*", False), ("api/*", True), ("shop**/x", True)]
)
def test_a_file_is_omitted_as_coverage_py_omits_it(omit, is_measured):
    settings = Source(".coveragerc", f"[run]\nomit = {omit}\n".encode())
    side = Snapshot(frozenset([settings.path]), lambda _: settings)
    change = Change(base_commit="b", head_commit="h", base=side, head=side, files=())
    assert measured_by(change, Settings())[1]("shop/api/_version.py") == is_measured


def mutants_of(text, *, smart=False, path="shop.py"):
    return [each for logic in logic_of("", text, path) for each in candidates_of(logic, smart=smart)]


def body(*lines):
    return "def f(a, b):\n" + "".join(f"    {line}\n" for line in lines)


atoms = st.sampled_from(["a", "b.c", "0", "2.5", "'Key'", "True", "None", "[]", "f'{a}x'", "'é'"])
FORMS = ["({} + {})", "({} <= {})", "({} and not {})", "g({}, k={})", "({} if a else {})", "({} not in {})"]
FORMS += ["a.split({}, {})", "dict(x={}, y={})", "(lambda: {}, -{})", "g(\n{},  # why\n{})"]
expressions = st.recursive(
    atoms, lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner), max_leaves=4
)
simple = st.builds(str.format, st.sampled_from(["x = {}", "x += {}", "return {}", "g({})", "x: int = {}"]), expressions)
COMPOUND = ["if {}:\n        {}", "while {}: {}", "for x in {}:\n        {}\n        continue", "with {} as x: {}"]
COMPOUND += ["if a: pass\n    elif {}:\n        {}", "try: g()\n    except {}:\n        {}"]
COMPOUND += ["match {}:\n        case 1: {}\n        case _: g()"]
statements = simple | st.builds(str.format, st.sampled_from(COMPOUND), expressions, simple)
functions = st.lists(statements, min_size=1, max_size=2).map(lambda lines: body(*lines))


@given(functions, st.sampled_from(["\n", "\r\n"]))
def test_every_mutant_parses_differs_and_has_its_own_id(text, newline):
    mutants = mutants_of(text.replace("\n", newline).encode())
    trees = [ast.dump(ast.parse(edited_bytes(each.source, [each.edit]))) for each in mutants]
    assert ast.dump(ast.parse(text)) not in trees
    assert len({each.id for each in mutants}) == len(mutants)


@given(simple)
def test_a_line_gets_every_valid_mutant_that_mutmut_makes(line):
    module = cst.parse_module(line + "\n")
    theirs, pending = set(), [module]
    while pending:
        node = pending.pop()
        pending += node.children
        for kind, _, operator in mutators.mutation_operators:
            replacements = operator(node) if isinstance(node, kind) else ()
            theirs |= {ast.dump(ast.parse(module.deep_replace(node, each).code)) for each in replacements}
    variants = variants_of((line + "\n").splitlines(keepends=True), complains=False)
    assert theirs - {ast.dump(ast.parse(line))} <= {ast.dump(ast.parse("".join(each.lines))) for each in variants}


@given(functions)
def test_formatting_and_comments_are_no_new_logic(text):
    assert logic_of(text, f"# About.\n\n{ast.unparse(ast.parse(text))}\n") == []


@given(functions)
def test_ids_do_not_depend_on_line_numbers(text):
    assert [each.id for each in mutants_of(text)] == [each.id for each in mutants_of(f"import os\n\n\n{text}")]


@given(functions, functions)
def test_an_outline_shows_any_edit_of_a_body_in_that_function_alone(before, after):
    old, new = (outline_of(Source("a.py", f"X = 1\n{text}".encode()), is_leaf=False) for text in (before, after))
    assert (old.everywhere, old.functions == new.functions) == (new.everywhere, before == after)


@pytest.mark.parametrize(
    ("before", "after", "lines"),
    [
        (body("x = 1", "return x"), body("x = 2", "return x"), [2]),
        (body("x = 1"), body('"""Say."""', "x: int = 1"), []),
        (body("return g(a,", "  b)"), body("return g(a,", "  a)"), [2]),
        (body("if a:", "    g()", "h()"), body("if a:", "    g()", "    h()"), [4]),
        (body("return a"), body("return a").replace("def f", "def renamed"), []),
        ("", body("raise NotImplementedError"), []),
        ("", body("g()  # pragma: no cover", "h()"), [3]),
    ],
)
def test_changed_statements(before, after, lines):
    assert [line for logic in logic_of(before, after) for line in logic.lines] == lines


@pytest.mark.parametrize(
    "text",
    [
        body("logger.info('Took %s', a + 1)"),
        body("time.sleep(0.5)"),
        "__all__ = ['f']\n__version__ = '1.2'\n",
        "Number = Union[int, float]\nNames = list[str] | None\nT = TypeVar('T')\n",
        "CACHE_SIZE = 128\nTIMEOUT = 5 * 60\n",
    ],
)
def test_arid_code_is_mutated_only_on_request(text):
    assert mutants_of(text)
    assert [each.edit for each in mutants_of(text, smart=True)] == []


@pytest.mark.parametrize("line", ["warnings.warn('Old', stacklevel=2)", "raise ValueError(f'No {a}')"])
def test_a_complaint_may_be_dropped_but_its_wording_is_left_alone(line):
    assert [each.edit.lines for each in mutants_of(body("x = a", line), smart=True) if each.line == 3] == [
        ("    pass\n",)
    ]


def test_a_flag_is_turned_over_but_not_made_none():
    lines = {each.edit.lines[0].strip() for each in mutants_of(body("a.on = False", "g(on=False)"), smart=True)}
    assert lines == {"pass", "a.on = True", "g(on=True)"}


@pytest.mark.parametrize("line", ["if a: pass", "return a", "g()", "raise Stop", "for x in a: pass", "del a[b]"])
def test_a_statement_that_mutmut_leaves_alone_gets_one_mutant(line):
    assert len([each for each in mutants_of(body("x = a", line)) if each.line == 3]) == 1


def test_an_emptied_generator_keeps_its_docstring_and_its_kind():
    emptied = mutants_of(body('"""Say."""', "yield a"))[0]
    assert emptied.operator == EMPTIED
    assert edited_bytes(emptied.source, [emptied.edit]).decode() == body('"""Say."""', "return", "yield")


@pytest.mark.parametrize(
    ("path", "data"),
    [
        ("shop.py", body("return a + 1").rstrip().encode()),
        ("a b/café.py", body("return 'é'").replace("\n", "\r\n").encode()),
        ("shop.py", body("return a + 1").encode("utf-8-sig")),
        ("shop.py", ("# coding: latin-1\n\f\n" + body("return 'é'")).encode("latin-1")),
    ],
)
def test_git_applies_each_patch(tmp_path, path, data):
    file, mutants = tmp_path / path, mutants_of(data, path=path)
    file.parent.mkdir(exist_ok=True)
    assert mutants
    for each in mutants:
        file.write_bytes(data)
        subprocess.run(["git", "apply"], cwd=tmp_path, input=patch(each.source, each.edit).encode(), check=True)
        assert file.read_bytes() == edited_bytes(each.source, [each.edit])


NEWER = ["lazy import a.b as c, d", "lazy from . import (\n  a,\n)", "x = [*\n  (a if b else c)\n  for a in b]"]
NEWER += ["x = {**\n  a for a in b}", "f(*a for a in b)", "x = {*a for a in b}", "match x:\n  case [+1, -2]: pass"]


@given(st.lists(st.sampled_from(NEWER), min_size=1, max_size=4))
def test_newer_syntax_is_respelt_on_the_same_lines(parts):
    text = "\n".join([*parts, "last()\n"])
    (last,) = [each for each in ast.parse(downlevel(text)).body if ast.unparse(each) == "last()"]
    assert last.lineno == text.count("\n")


def test_what_is_no_python_is_left_alone():
    assert [downlevel(each) for each in ("def (", "[*a or b for a in c]")] == ["def (", "[*a or b for a in c]"]
