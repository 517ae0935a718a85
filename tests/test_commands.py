"""What the probe reads from a child's command line."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from soma_action.probe.commands import files_named, shuts_us_out


@pytest.mark.parametrize(
    ("line", "changed"),
    [
        ("/bin/sh -c echo x>>log.txt 2>&1; /bin/rm -rf 'a' b", ["log.txt", "a", "b"]),
        ("cat in | tee out && git rm kept", ["out"]),
        ("mypy shop/cart.py", []),
    ],
)
def test_the_files_that_a_command_surely_changes(line, changed):
    assert [name for name, effect in files_named(line) if effect] == changed


@given(st.text("rm ab>;|'-c\n", max_size=40))
def test_only_words_of_the_line_are_named(line):
    assert all(name and name in line and not set(name) & set(" >;|") for name, _ in files_named(line))


@pytest.mark.parametrize(
    ("line", "shut"), [("-I a.py", True), ("-B -Es -m a", True), ("-m a -I", False), ("-WERROR a.py", False)]
)
def test_isolating_options_are_told(line, shut):
    assert shuts_us_out(["python", *line.split()]) == shut
