import ast

import pytest
from hypothesis import given
from hypothesis import strategies as st

from soma_action.analysis.signatures import Signature

NAMES = ["a", "b", "c", "d"]


@st.composite
def parameter_lists(draw):
    names = draw(st.lists(st.sampled_from(NAMES), unique=True))
    only, positional = sorted(draw(st.tuples(*[st.integers(0, len(names))] * 2)))
    required = draw(st.integers(0, positional))
    parts = [name if n < required else f"{name}=0" for n, name in enumerate(names[:positional])]
    if only:
        parts.insert(only, "/")
    keywords = [name + draw(st.sampled_from(["", "=0"])) for name in names[positional:]]
    parts += ["*args"] if draw(st.booleans()) else ["*"] * bool(keywords)
    return ", ".join([*parts, *keywords, *["**kwargs"] * draw(st.booleans())])


CALLS = st.builds(
    lambda count, names: f"f({', '.join(['0'] * count + [f'{name}=0' for name in names])})",
    st.integers(0, 4),
    st.lists(st.sampled_from(NAMES), unique=True, max_size=2),
)


def signature(parameters):
    return Signature.of(ast.parse(f"lambda {parameters}: 0", mode="eval").body.args)


def python_accepts(parameters, call):
    try:
        eval(call, {"f": eval(f"lambda {parameters}: 0")})
    except TypeError:
        return False
    return True


@given(parameter_lists(), st.lists(CALLS, min_size=10))
def test_a_call_misfits_exactly_when_python_refuses_it(parameters, calls):
    for call in calls:
        misfit = signature(parameters).misfit(ast.parse(call, mode="eval").body)
        assert (misfit is None) == python_accepts(parameters, call)


@given(parameter_lists(), parameter_lists(), st.lists(CALLS, min_size=10))
def test_a_signature_that_refuses_an_old_call_is_narrowed(old, new, calls):
    refuses = any(python_accepts(old, call) and not python_accepts(new, call) for call in calls)
    assert signature(old).narrowings(signature(new)) or not refuses or "args" in old


@given(parameter_lists())
def test_a_signature_is_spelt_as_written_and_does_not_narrow_itself(parameters):
    assert str(signature(parameters)) == f"({parameters.replace('=0', '=...')})"
    assert signature(parameters).narrowings(signature(parameters)) == {}


@pytest.mark.parametrize(
    ("old", "new", "narrowings"),
    [
        ("a", "a, b=0, *, c=0", {}),
        ("a, /", "b, /", {}),
        ("a, b=0", "a, *args, **kwargs", {}),
        ("a", "b", {"a": "is replaced by `b`"}),
        ("a, b=0", "a", {"b": "is gone"}),
        ("a, b=0", "a, b", {"b": "is now required"}),
        ("a, b=0", "a, *, b=0", {"b": "is now keyword-only"}),
        ("a", "a, /", {"a": "is now positional-only"}),
        ("a, b=0", "a, c=0, b=0", {"b": "is at another position"}),
        ("**kwargs", "", {"**kwargs": "is gone"}),
    ],
)
def test_each_narrowing_is_named(old, new, narrowings):
    assert signature(old).narrowings(signature(new)) == narrowings
