"""Finding `/soma` commands in comments, as people type them."""

import cmarkgfm
import pytest
from hypothesis import given
from hypothesis import strategies as st

from soma_action.analysis.commands import commands_in
from soma_action.model.votes import Command, Refused

SHA = "4ead" * 10


@pytest.mark.parametrize(
    ("body", "fields"),
    [
        ("/soma ratify", {}),
        ("\N{BOM}  /Soma\t RATIFY.  \r\n\r\nThanks!", {}),
        ("Looks right.\r\n/soma\N{NO-BREAK SPACE}ratify\r\n", {}),
        ("> quoted\n\n/soma ratify\n---\nSent from my phone", {}),
        ("<blockquote>\n\nquoted\n\n</blockquote>\n\n/soma ratify", {}),
        ("/soma ratify: rounding *only*, in `total`", {"reason": "rounding only, in `total`"}),
        ("/soma ratify `3F9A1C`, #77c0de and 09ab12 - fine", {"ids": ("3f9a1c", "77c0de", "09ab12"), "reason": "fine"}),
        (f"/soma ratify {SHA} 3f9a1c", {"commit": SHA, "ids": ("3f9a1c",)}),
        ("/soma ratify 4ead4ea", {"commit": "4ead4ea"}),
        ("/soma ratify defaced on purpose", {"reason": "defaced on purpose"}),
        ("/soma ratify #1234 covers it", {"reason": "#1234 covers it"}),
        ("/soma ratify utf8 is fine", {"reason": "utf8 is fine"}),
        ("/soma dismiss 3f9a1c: vendored", {"verb": "dismiss", "ids": ("3f9a1c",), "reason": "vendored"}),
        ("/soma veto 3f9a1c is real", {"verb": "veto", "reason": "3f9a1c is real"}),
        ("/soma withdraw @Bob he is away", {"verb": "withdraw", "login": "bob", "reason": "he is away"}),
        ("/soma ratify e2e tests cover it", {"reason": "e2e tests cover it"}),
        ("**/soma: ratify**", {}),
        ("/soma", {"verb": "help"}),
    ],
)
def test_a_command_is_read_however_it_is_typed(body, fields):
    assert commands_in(body) == [Command(**({"verb": "ratify"} | fields))]


@pytest.mark.parametrize(
    "body",
    [
        "Then comment /soma ratify",
        "> /soma ratify",
        "- /soma ratify",
        "    /soma ratify",
        "~~~\n/soma ratify\n~~~",
        "````\n```\n/soma ratify",
        "`\n/soma ratify\n`",
        "~~/soma ratify~~",
        "<!--\n\n/soma ratify\n\n-->",
        "<pre>\n\n/soma ratify\n</pre>",
        "<blockquote>\n\n/soma ratify\n\n</blockquote>",
        "see <code>\n/soma ratify\n</code>",
        "/somatic ratify",
        "/soma/ratify",
    ],
)
def test_what_is_quoted_or_is_no_command_does_not_count(body):
    assert commands_in(body) == []


@pytest.mark.parametrize(
    ("body", "why"),
    [
        ("/soma approve", "`/soma help` lists them"),
        ("/soma ratify-all", "no such command"),
        ("/soma veto", "Give a reason"),
        ("/soma dismiss 3f9a1c", "Give a reason"),
        ("/soma dismiss it is false", "Name the finding"),
        ("/soma ratify 3f9a1", "mistyped id"),
        ("/soma ratify 3f9a1o fine", "mistyped id"),
        (f"/soma ratify {SHA} 4ead4ea", "one commit"),
        ("<img src=x>\n/soma veto broken", "Put a blank line"),
        ("/soma ratify\n3f9a1c, 77c0de", "on the command's line"),
        ("> quoted\n/soma ratify", "Put a blank line"),
        ("/soma help\n" * 21, "20 commands at most"),
    ],
)
def test_a_command_that_cannot_be_meant_is_refused(body, why):
    (refusal,) = commands_in(body)
    assert isinstance(refusal, Refused) and why in str(refusal)


@given(st.lists(st.sampled_from(["/soma status", "\n", "\n\n", "> ", "```", "~~~", "`", "    ", "- ", "a", "\r\n"])))
def test_a_command_is_one_that_github_shows_as_plain_text_at_the_start_of_a_line(pieces):
    body = "".join(pieces)
    depth, plain = 0, 0
    for line in cmarkgfm.github_flavored_markdown_to_html(body).split("\n"):
        plain += not depth and line.removeprefix("<p>").removeprefix("<h2>").startswith("/soma status")
        depth += sum(line.count(f"<{tag}") - line.count(f"</{tag}") for tag in ("blockquote", "pre", "ul"))
    assert sum(isinstance(each, Command) for each in commands_in(body)) <= plain
