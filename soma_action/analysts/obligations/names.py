"""The functions and files that a plan says are added, removed, edited or treated alike."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from soma_action.analysts.obligations.phrases import SUBJECT, caseless, unprefixed
from soma_action.analysts.statements import Statement

Deed = Literal["add", "remove", "edit", "alter"]
"""What is altered behaves differently, though the edit may lie in something that it uses."""


class Named(Struct, frozen=True):
    """A function, a file, or the word `tests`, that is said to be added, removed or edited."""

    deed: Deed
    kind: Literal["name", "file", "tests"]
    name: str
    words: str
    owner: str = ""
    """The class, where it is named too."""


class Alike(Struct, frozen=True):
    """Names of which one thing is said, as in "Handle empty input in `load` and `dump`"."""

    names: tuple[str, ...]
    words: str


_DEEDS: dict[Deed, str] = {
    "add": r"add(?:s|ed)?|introduc(?:es?|ed)|implement(?:s|ed)?|creat(?:es?|ed)|expos(?:es?|ed)|provides|new",
    "remove": r"remov(?:es?|ed)|delet(?:es?|ed)|drop(?:s|ped)?|renam(?:es?|ed)",
    "edit": r"updat(?:es?|ed)|modif(?:y|ies|ied)|chang(?:es?|ed)|refactor(?:s|ed)?|rewr[io]tt?e[sn]?|extend(?:s|ed)?"
    r"|deprecat(?:es?|ed)|simplif(?:y|ies|ied)|tid(?:y|ies|ied)|bump(?:s|ed)?|document(?:s|ed)?",
}
_VERB = caseless(
    rf"(?:^|,? and |, |; ){SUBJECT}(?:{'|'.join(f'(?P<{deed}>{verbs})' for deed, verbs in _DEEDS.items())}):? "
)
KIND = (
    r"(?:(?:class ?|convenience |keyword |helper |utility |context )?(?:function|method|parameter|argument|manager)"
    r"|helper|class|module|file|property|constant|option|flag|exception|decorator|attribute|entry)s?"
)
_THING = (
    r"`(?P<code>[^`]+)`|(?P<bare>[\w./-]*\w\.(?:pyi?|md|rst|toml|ya?ml|cfg)\b|[\w.]+\(\)|(?-i:_?[a-z]+"
    r"(?:_[a-z0-9]+)+|[A-Z][a-z]*[A-Z]\w+\.[a-z_]\w{3,})\b|changelog|readme)"
)
_OBJECT = caseless(
    rf"(?:(?:an?|the|two|three|new|public|private|unused|small|optional|{KIND}),? )*(?:{_THING})(?: {KIND})?"
    r"(?:(?P<more>,? and |, | & )|(?=$|[.,;:!]| [(#\N{EM DASH}-]| (?:to|in|into|from|for|on|with|that"
    r"|which|so|as|along|too)\b))"
)
_AS_A_THING = caseless(rf"(?:\w+ ){{1,5}}(?:as|through|via) (?=an? (?:new )?`\w+` {KIND}\b)")
_PLACE = caseless(rf" (?:to|in|into|from) (?:the )?(?:{_THING})")
_TESTS = caseless(
    r"(?:(?:an?|some|more|new|unit|regression|integration|two|three) )*tests?(?: cases?)?(?:$|[.,;]| "
    r"(?:for|to(?! `?(?!test)[a-z]+_)|that|and|cover))"
)
_SAME = r"(?:the same|this|a similar) (?:[\w-]+ )?(?:change|fix|treatment|update|check|guard)"
_PASSIVE = caseless(
    rf"(?:{_SAME} (?:is|was|has been) (?:also )?(?:made|applied|added)|{SUBJECT}(?:appl(?:y|ies|ied)|ma[kd]es?) {_SAME}"
    rf"|.* (?:is|are) (?:now|also) documented) (?:to|in) (?:\S+ in )?(?:{_THING})"
)
_TREATED = caseless(
    rf"(?:(?:the [\w ]+|`[\w.()]+`) (?:in |\())?(?:{_THING})\)? (?:also |now )?"
    r"(?:gets|got|gains|receives|takes|accepts) the same (?!result|value|output|answer|error)"
)
_ALSO_IN = caseless(
    rf"(?:^|\b(?:and|also) )(?:add|appl[iy]|ma[kd])\w* the same "
    rf"(?:[\w-]+ ){{1,2}}(?:to|in) (?:(?:\w+ ){{1,4}}in )?(?:{_THING})"
)
_LISTED = caseless(rf"(?:{_THING})(?::| -| \N{{EM DASH}}) (?:{'|'.join(_DEEDS.values())}|fix\w*|handles?|uses?) ")
_PART = caseless(
    r"(?:the|an?) (?:(?!(?:for|of|that|which|with|to|in|from|as|on|by|about)\b|\w+ed\b)[\w-]+ ?){1,3}?(?= in )"
)
_DONE = caseless(
    r"(?:both )?(?P<object>[^,;]+?) (?:is|are|ha(?:s|ve) been|(?:was|were)(?= (?:also )?\w+\.?$)) (?:also |now |both )?"
    r"(?P<verb>added|introduced|removed|deleted|updated|modified|extended|rewritten)"
    r"(?: accordingly| too| as well| likewise| the same way"
    r"|(?:(?<=updated)|(?<=modified)|(?<=extended)) (?:to|so|with) .*)?\.?"
)
_ENTRY = caseless(r"(?:an? |the )?(?:new )?(?:entry|note|section|line|version|option|change|behaviou?r)(?= (?:to|in) )")
_FILE = re.compile(r"[\w./-]*\w\.(?:pyi?|md|rst|txt|toml|ya?ml|cfg|ini)|changelog|readme", re.IGNORECASE)
_NAME = re.compile(r"(?:@|--)?(?:[A-Za-z_]\w*\.)*([A-Za-z_][\w-]*)(?:\(.*\))?")
_ONE = r"(?:`[\w.]+(?:\(\))?`|[\w.]+\(\)|(?-i:_?[a-z]+(?:_[a-z0-9]+)+|[A-Z]\w+))"
_LIST = caseless(
    rf"(?:\b(?:in|to|for|both|from|on|of|make|fix|let) (?:both |the )?|^(?=\S*[`(_]))"
    rf"({_ONE}(?:, {_ONE})*,? and {_ONE})(?!\w)"
)
AS_THEY_ARE = caseless(
    r"\b(?:like|as|unlike|between|already|same|similar\w*|consisten\w+|match\w*|align\w*|mirror\w*|parity|unchanged"
    r"|unaffected|still|previously|was|were|had|us(?:ed|es|ing)|called|calls|tests?|doc\w*|instead|because|since|only)\b"
)


def named_in(said: Statement) -> Iterator[Named]:
    text = unprefixed(said.text)
    if (done := _DONE.fullmatch(text)) and not said.is_title:
        text = f"{done['verb']} {done['object']}"
    if passive := _PASSIVE.match(text) or _TREATED.match(text) or _ALSO_IN.search(text):
        yield from _thing("edit", passive, said.text)
    if listed := _LISTED.match(said.text):
        yield from (each for each in _thing("edit", listed, said.text) if each.kind == "file")
    for verb in _VERB.finditer(text) if _VERB.match(text) else ():
        deed = next(each for each in _DEEDS if verb[each])
        position = verb.end()
        if deed == "add" and _TESTS.match(text, position):
            yield Named(deed, "tests", "tests", said.text)
        entry = _ENTRY.match(text, position) or _PART.match(text, position)
        if entry and (place := _PLACE.match(text, entry.end())):
            yield from (each for each in _thing("edit", place, said.text) if each.kind == "file")
        if deed == "add" and (role := _AS_A_THING.match(text, position)):
            position = role.end()
        while found := _OBJECT.match(text, position):
            yield from _thing(deed, found, said.text)
            position = found.end()
            if not found["more"]:
                if (place := _PLACE.match(text, position)) and not verb[deed].lower().startswith("renam"):
                    yield from (each for each in _thing("edit", place, said.text) if each.kind == "file")
                break


def _thing(deed: Deed, found: re.Match[str], words: str) -> Iterator[Named]:
    text = (found["code"] or found["bare"]).strip()
    if _FILE.fullmatch(text):
        yield Named(deed, "file", text.removeprefix("./"), words)
    elif name := _NAME.fullmatch(text):
        yield Named(deed, "name", name[1], words, "".join(re.findall(rf"\b([A-Z]\w*)\.{name[1]}\b", text)[:1]))


def alike_in(said: Statement) -> Iterator[Alike]:
    text = unprefixed(said.text)
    for found in _LIST.finditer(text):
        # In "passed None to `load` and `Filter` compared it", the second name opens a clause of its own.
        is_two_clauses = found.start() > 0 and re.match(r" [a-z]+ed (?:(?:it|them|the|an?)\b|`)", text[found.end() :])
        if (
            not is_two_clauses
            and not Statement(text[: found.end()]).is_hedged
            and not said.is_promise
            and not AS_THEY_ARE.search(f"{text[: found.start(1)]} {' '.join(text[found.end() :].split()[:4])}")
        ):
            parts = re.split(r",? and |, ", found[1])
            yield Alike(tuple(each.strip("`()").rpartition(".")[2] for each in parts), said.text)


def not_undone(named: list[Named]) -> list[Named]:
    """A squashed branch's message can tell of a thing that was added, and then renamed or removed again."""
    added, removed = ({each.name for each in named if each.deed == deed} for deed in ("add", "remove"))
    undone = added & removed
    return list({each.name: each for each in reversed(named) if each.name not in undone}.values())[::-1]
