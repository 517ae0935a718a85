"""The Markdown is judged by what GitHub's own parser makes of it."""

import re
from html.parser import HTMLParser

import cmarkgfm
import pytest
from hypothesis import example, given, settings
from msgspec.structs import replace

from soma_action.model.findings import Unmeasured
from soma_action.report import markdown, markup
from soma_action.report.text import one_line
from tests.reports import FAILURE, NOTE, PIECES, SAMPLES, SURVIVOR, hostile_text, many, report_of, saying

FILES = "https://github.example/example/shop/blob/4ead"
# What GitHub acts on in the text that the parser leaves outside code.
LIVE = re.compile(r"@|#\d|GH-\d|\$|:\w+:|://|www\.|[0-9a-f]{7}")


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.layout, self.links, self.text, self.outside_code, self._in_code = [], [], "", "", False
        self.feed(cmarkgfm.github_flavored_markdown_to_html(text, cmarkgfm.Options.CMARK_OPT_UNSAFE))

    def handle_starttag(self, tag, attributes):
        self._in_code = tag == "code"
        if tag == "a":
            self.links.append(dict(attributes)["href"])
        elif tag != "code":
            self.layout.append(tag)

    def handle_endtag(self, tag):
        self._in_code = False
        self.outside_code += " "
        if tag == "details":
            self.layout.append("/details")

    def handle_comment(self, _):
        self.layout.append("comment")

    def handle_data(self, data):
        self.text += data
        self.outside_code += "" if self._in_code else data


@pytest.mark.parametrize("verdict", SAMPLES)
def test_what_a_comment_says(verdict, snapshot):
    assert markdown.render(SAMPLES[verdict]) == snapshot


def stays_text(text):
    page = Page(markdown.render(saying(text), files_url=FILES))
    assert page.layout == Page(markdown.render(saying("word"), files_url=FILES)).layout
    assert not LIVE.search(page.outside_code)
    assert all(link.startswith(f"{FILES}/") and "/../" not in link for link in page.links)


@pytest.mark.parametrize("piece", [piece for piece in PIECES if piece.strip()], ids=lambda piece: ascii(piece[:20]))
def test_a_piece_of_markup_stays_text(piece):
    stays_text(piece)
    stays_text(f"{piece} a {piece}\n{piece}\n@team {piece}")


@settings(max_examples=300)
@given(hostile_text.filter(str.strip))
def test_text_from_the_change_adds_no_markup_mention_or_link(text):
    stays_text(text)


@given(hostile_text.filter(lambda text: "`" not in text))
@example("__init__ of a_b costs $5, see #12.")
def test_prose_reads_as_it_was_written(text):
    assert Page(markup.prose(text)).text.strip() == one_line(text)


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("Call `total` in snake_case.", "Call `total` in snake_case."),
        ("Ask @team, or see #12.", "Ask `@team`, or see `#12`."),
        ("`a`@b", "`a@b`"),
        ("a < b", r"a \< b"),
    ],
)
def test_ordinary_prose_is_easy_to_read_unrendered(text, written):
    assert markup.prose(text) == written


def test_a_place_links_to_its_line():
    page = Page(markdown.render(report_of(replace(SURVIVOR, path="a (b)/é#.py")), files_url=FILES))
    assert page.links == [f"{FILES}/a%20%28b%29/%C3%A9%23.py#L14"]


CROWDED = report_of(
    *many(250),
    FAILURE,
    *many(249, like=replace(SURVIVOR, level="note")),
    unmeasured=(Unmeasured(check="mutation", path="a.py", reason="The budget was spent."),) * 300,
    skipped=SAMPLES["BLOCK"].skipped,
)


@pytest.mark.parametrize("limit", [markdown.DEFAULT_LIMIT, 20_000, 5_000, 2_000])
def test_500_findings_fit_with_the_worst_first_and_nothing_unsaid(limit):
    text = markdown.render(CROWDED, limit=limit, files_url=FILES)
    assert len(text.encode()) <= limit
    assert "test_empty" in text.split("####")[1]
    unfolded = re.sub(r"</summary>.*?</details>", "", text, flags=re.DOTALL)
    assert unfolded.count("####") <= 5
    assert all(said in unfolded for said in ["more findings to act on", "249 notes", "300 places", "imports, spec"])
    assert "The JSON report lists them all." in text


@pytest.mark.parametrize("limit", [markdown.DEFAULT_LIMIT, 3_000, 100, 0])
def test_the_limit_is_in_bytes_and_holds_whatever_the_text(limit):
    huge = saying("\U0001f600" * 50_000)
    text = markdown.render(replace(huge, findings=huge.findings * 30), limit=limit, files_url=FILES)
    assert len(text.encode()) <= limit
    assert "REVISE" in text or not limit


def test_a_finding_without_a_place_has_no_empty_label():
    assert "\nimports · `09ab12`: `babel`" in markdown.render(report_of(replace(NOTE, path=None, symbol=None)))
