"""The sentences of a plan in which its author says what the change does."""

import re
from collections.abc import Iterator

from msgspec import Struct

LINKED_ISSUE = "# Linked issue: "
"""From here on, a plan is somebody's request, and no longer the author's claim."""
_MAX_LINE = 2000

_UNSAID = re.compile(r"<!--.*?(?:-->|\Z)|<details\b.*?(?:</details>|\Z)|~~[^~\n]+~~", re.DOTALL | re.IGNORECASE)
_FENCE = re.compile(r"\s*(?:[-*+] +)?(`{3,}(?!.*`)|~{3,})")
_HEADING = re.compile(r"\s{0,3}(?:(#{1,6})\s+(.*)|\*\*([^*]+?):?\*\*:?|([A-Za-z][\w /-]{0,40}):)\s*$")
_ITEM = re.compile(r"\s*(?:[-*+\N{BULLET}]|\d+[.)])\s+(?:\[([ xX]?)\]\s*)?")
_ASIDE = re.compile(
    r"follow[- ]?up|future|to[- ]?do|next|later|scope|not (?:included|done|in)|non[- ]goal|alternative|background|known"
    r"|remaining|roadmap|open question|related|previous|before|release notes|changelog|to reproduce|how to|context",
    re.IGNORECASE,
)
_HEDGE = re.compile(
    r"\b(?:will|would|could|might|maybe|perhaps|should we|if|later|eventually|todo|wip|follow[- ]?up|future|previously"
    r"|(?:next|separate|another|other|earlier|previous) (?:pr|pull request|commit|change|release)|e\.g|for example"
    r"|please|plan to|going to|used to)\b|\?$",
    re.IGNORECASE,
)
_MERGE = re.compile(r"Merge (?:pull request|branch|remote|tag)\b")
_SENTENCE_END = re.compile(r"(?<=[.!?;])(?<!e\.g\.)(?<!i\.e\.)\s+")


class Statement(Struct, frozen=True):
    text: str
    is_title: bool = False
    is_ticked: bool = False
    """It stands beside a ticked box, so its words are probably a template's."""

    @property
    def is_hedged(self) -> bool:
        """A wish, a condition or a promise. A title is a claim whatever it says."""
        return not self.is_title and bool(_HEDGE.search(re.sub(r"`[^`]*`", "", self.text)))


def statements_of(plan: str) -> list[Statement]:
    """Leave out comments, code, quotations, unticked boxes, linked issues and sections on other work."""
    text = re.sub(r"\r\n?", "\n", plan.lstrip("\N{BOM}")).replace("\N{NO-BREAK SPACE}", " ")
    found: list[Statement] = []
    for block, box in _blocks(_UNSAID.sub("", text.partition(f"\n{LINKED_ISSUE}")[0])):
        if _MERGE.match(block):
            continue
        plain = re.sub(r"\*\*|\[([^\]\[]*)\]\([^)\s]*\)", r"\1", block)
        for sentence in filter(None, _SENTENCE_END.split(" ".join(plain.split()))):
            found.append(Statement(sentence, is_title=not found and not box, is_ticked=bool(box)))
    return found


def _blocks(text: str) -> Iterator[tuple[str, str | None]]:
    """Yield each paragraph and list item, with the tick in its box."""
    block: list[str] = []
    box = fence = aside = None
    is_first = True
    for line in [*(line[:_MAX_LINE] for line in text.split("\n")), ""]:
        opening = _FENCE.match(line)
        if fence:
            fence = None if opening and opening[1].startswith(fence) else fence
            continue
        heading, item = _HEADING.match(line), _ITEM.match(line)
        is_prose = line.strip() and not (opening or heading or line.lstrip().startswith((">", "|")))
        if block and (item or not is_prose):
            if not aside and box in (None, "x", "X"):
                yield " ".join(block), box
            block, box, is_first = [], None, False
        if heading:
            words, level = heading[2] or heading[3] or heading[4] or "", len(heading[1] or "#######")
            if is_first and level == 1 and len(words.split()) > 2:
                yield words, None
            elif not aside or level <= aside:
                aside = level if _ASIDE.search(words) else None
        elif is_prose and (block or item or not line.startswith(("    ", "\t"))):
            box = item[1] if item else box
            block.append(line[item.end() if item else 0 :].strip())
        fence = opening[1] if opening else None
