"""The sentences of a plan in which its author says what the change does."""

import re
from collections.abc import Iterator

from msgspec import Struct

LINKED_ISSUE = "# Linked issue: "
"""From here on, a plan is somebody's request, and no longer the author's claim."""
_MAX_LINE = 2000
_LABEL = 7
"""The level of a line that ends in a colon, or is all bold: below every heading."""
_TITLE = re.compile(r"(?:\w+(?:\(.*\))?!?:|fix\w*|add|remove|refactor|tidy) +\S", re.IGNORECASE)

_UNSAID = re.compile(r"<!--.*?(?:-->|\Z)|<details\b.*?(?:</details>|\Z)|~~[^~\n]+~~", re.DOTALL | re.IGNORECASE)
_FENCE = re.compile(r"\s*(?:[-*+] +)?(`{3,}(?!.*`)|~{3,})")
_HEADING = re.compile(r"\s{0,3}(?:(#{1,6})\s+(.*)|\*\*([^*]+?):?\*\*:?|([A-Za-z][^:`]{0,120}):)\s*$")
_UNDERLINED = re.compile(r"^(\S.*)\n(?:={3,}|-{3,})[ \t]*$", re.MULTILINE)
_ITEM = re.compile(r"\s*(?:[-*+\N{BULLET}]|\d+[.)])\s+(?:\[([ xX]?)\]\s*)?")
_LATER = (
    r"follow[- ]?ups?|future|to[- ]?do|later|eventually|planned|(?:plan|going) to|^next:"
    r"|(?:next|separate|another|other|earlier|previous) (?:pr|pull request|commit|change|release)"
)
_ASIDE = re.compile(
    rf"\b(?:{_LATER}|next steps?|(?:out of|not in) scope|not (?:included|done|in)|non[- ]goals?|alternatives?|known"
    r"|remaining|roadmap|open questions?|reproduce|how to|how (?:has|was|I)|usage|examples?"
    r"|testing|test plan|to test)\b"
    r"|^\W*(?:background|related|previous(?:ly)?|before|release notes|next)\b",
    re.IGNORECASE,
)
_PROMISE = re.compile(
    rf"\b(?:{_LATER}|would|could|might|maybe|perhaps|should we|previously|used to)\b|^next:|\?$", re.I
)
_HEDGE = re.compile(r"\b(?:will|if|wip|e\.g|for example|please)\b", re.IGNORECASE)
_MERGE = re.compile(r"Merge (?:pull request #|(?:remote-tracking )?branch '|tag ')")
# How GitHub words a squashed or a merged branch: the title, and then the messages of its commits.
_SQUASHED = re.compile(r"(?P<title>.*\(#\d+\)) *\n\n\* (?s:.*)\n(?P<last>\* (?s:.*))")
_MERGED = re.compile(r"Merge pull request #.*\n+(?P<title>.*)(?P<last>)")
_SENTENCE_END = re.compile(r"(?<=[.!?;])(?<!e\.g\.)(?<!i\.e\.)\s+")


class Statement(Struct, frozen=True):
    text: str
    is_title: bool = False
    is_ticked: bool = False
    """It stands beside a ticked box, so its words are probably a template's."""
    is_step: bool = False
    """It tells of a branch's last commit, which may only mend or undo the earlier ones."""

    @property
    def is_promise(self) -> bool:
        """It is about another time. A title is a claim whatever it says."""
        return not self.is_title and bool(_PROMISE.search(re.sub(r"`[^`]*`", "", self.text)))

    @property
    def is_hedged(self) -> bool:
        return self.is_promise or (not self.is_title and bool(_HEDGE.search(re.sub(r"`[^`]*`", "", self.text))))


def statements_of(plan: str) -> list[Statement]:
    """Leave out comments, code, quotations, unticked boxes, linked issues, sections on other work and earlier steps."""
    text = re.sub(r"\r\n?", "\n", plan.lstrip("\N{BOM}")).replace("\N{NO-BREAK SPACE}", " ")
    text = _UNSAID.sub("", text.partition(f"\n{LINKED_ISSUE}")[0])
    if log := _SQUASHED.match(text) or _MERGED.match(text):
        last, whole = log["last"], ""
        if not text[: log.start("last")].endswith("\n\n"):  # GitHub leaves a line between entries, so this was edited
            last, _, whole = last.partition("\n\n")
        steps = (Statement(each.text, is_step=True) for each in _sentences(last))
        return [*_sentences(f"{log['title']}\n\n{whole}"), *steps]
    return _sentences(text)


def _sentences(text: str) -> list[Statement]:
    found: list[Statement] = []
    for block, box in _blocks(text):
        if _MERGE.match(block):  # what follows is of many changes, and of none
            break
        plain = re.sub(r"\*\*|\[([^\]\[]*)\]\([^)\s]*\)", r"\1", block)
        for sentence in filter(None, _SENTENCE_END.split(" ".join(plain.split()))):
            found.append(Statement(sentence, is_title=not found and not box, is_ticked=bool(box)))
    return found


def _blocks(text: str) -> Iterator[tuple[str, str | None]]:
    """Yield each paragraph and list item, with the tick in its box. A nested item has its parent's."""
    block: list[str] = []
    box = fence = aside = None
    is_first = True
    for line in [*(line[:_MAX_LINE] for line in _UNDERLINED.sub(r"## \1", text).split("\n")), ""]:
        opening = _FENCE.match(line)
        if fence:
            fence = None if opening and opening[1].startswith(fence) else fence
            continue
        item = _ITEM.match(line)
        heading = None if item or (block and not line.lstrip().startswith("#")) else _HEADING.match(line)
        is_prose = line.strip() and not (opening or heading or line.lstrip().startswith((">", "|")))
        if block and (item or not is_prose):
            if not aside and box in (None, "x", "X"):
                yield " ".join(block), box
            # A label's reach ends with its paragraph, or its list.
            aside = None if aside == _LABEL and not item else aside
            block, is_first = [], False
        if heading:
            words, level = heading[2] or heading[3] or heading[4] or "", len(heading[1] or "") or _LABEL
            is_aside = bool(_ASIDE.search(words))
            if (is_first and _TITLE.match(words)) or (heading[4] and not (is_aside or aside) and " " in words):
                yield words, None
            elif not aside or level <= aside:
                aside = level if is_aside else None
        elif is_prose and (block or item or not line.startswith(("    ", "\t"))):
            if not block and not (item and item[1] is None and line.startswith((" ", "\t"))):
                box = item[1] if item else None
            block.append(line[item.end() if item else 0 :].strip())
        fence = opening[1] if opening else None
