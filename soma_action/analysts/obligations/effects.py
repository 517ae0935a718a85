"""The functions, classes and files that a plan says are altered, in whatever words."""

import re
from collections.abc import Iterator

from soma_action.analysts.obligations.names import AS_THEY_ARE, KIND, Named
from soma_action.analysts.obligations.phrases import SUBJECT, caseless, unprefixed
from soma_action.analysts.statements import Statement

_NAME = r"(?:`+[\w.]+(?:\(\))?`+|[\w.]+\(\)|(?-i:(?:\w+\.)*_?[a-z]+(?:_[a-z0-9]+)+|[A-Z]\w+(?:\.[a-z_]\w+)?))"
_NAMES = rf"(?:both )?(?:the )?(?P<names>{_NAME}(?:(?:, {_NAME}){{0,8}},? and {_NAME})?)(?: {KIND})?"
_FILE = r"`*(?P<file>[\w./-]*\w\.(?:py|md|rst))\b`*"
_PLACE = r"(?: (?:\(?in |\()`?[\w./-]+\.py`?\)?)?"
_END = r"$|[.,;](?!\w)| \(| (?:too|as well|and|so|when|to)\b"
_CLAUSE = rf"(?:^|[,;:] (?:and )?|\b(?:likewise|similarly),? ){SUBJECT}"
_EDITING = (
    "fix correct harden guard patch adjust adapt tighten handl support accept allow reject rais validat appl[yi] "
    "mirror switch convert port migrat wir thread replac add updat chang modif[yi] extend rewrit refactor simplif[yi] "
    "remov dropp? record show list mention describ explain document register declar export expos defin enabl reflect "
    "bump"
)
# These may be done to a file without editing it.
_ACTING = "skip ignor strip escap return normali[sz] avoid prevent treat propagat honou?r respect cap clamp sort warn"
_EDITS_IT = rf"(?:{_EDITING.replace(' ', '|')})(?:e|e?[sd])?"
_ALTERS = rf"(?:{_EDITS_IT}|(?:{_ACTING.replace(' ', '|')})(?:e|e?[sd])?)"
# Words between a verb and its place. After one of these, the place belongs to something else.
_OBJECT = r"(?:(?!(?:that|which|from|like|with|by|used|found|defined|\w+ing (?:in|to))\b)[^\s,;]+ ){0,7}?"
_CLAIMS = tuple(
    caseless(_CLAUSE + each)
    for each in (
        rf"{_NAMES}{_PLACE}(?: is| are| will| can| also)? (?:now|no longer) (?!be \w+ed\b)\w",
        rf"{_NAMES}{_PLACE} [^.;`]{{1,60}}, (?:so|and) it (?:now|no longer) ",
        rf"(?:ma[kd]es?|lets?|teach(?:es)?|taught) {_NAMES}{_PLACE}(?={_END}| [a-z])",
        # "Fix `Cart` totals" may well be about the code that works them out.
        r"(?:fix|correct|harden|guard|patch|adjust|switch|port)(?:e?[sd])? "
        rf"{_NAMES}{_PLACE}(?={_END}| (?:\w+ing|for|on|with|against|over)\b)",
        rf"{_ALTERS} (?=\S+ ){_OBJECT}in {_NAMES}{_PLACE}(?={_END})",
        r"(?:add|appl[yi]|extend)(?:e?[sd])? (?:the same|this|that|a similar|an? (?:\S+ )?(?=check|guard)) ?"
        rf"(?:[\w-]+ ){{1,2}}to {_NAMES}{_PLACE}(?={_END})",
    )
)
_EDITS = tuple(
    caseless(each)
    for each in (
        rf"(?:{_CLAUSE}| and ){_EDITS_IT} (?:{_OBJECT}(?:in|to|into) )?(?:the )?{_FILE}",
        rf"(?:{_CLAUSE}| and )(?:remov|delet|dropp?)(?:e|e?[sd])? {_OBJECT}from {_FILE}(?={_END})",
        rf"{_CLAUSE}(?:(?:[^\s,;]+ ){{1,5}}\(?in )?{_FILE}\)? "
        rf"(?:now |no longer |(?:is|are|ha(?:s|ve) been) (?:\w+ly )?{_EDITS_IT}(?<=ed)\b)",
    )
)
_STILL = caseless(r"\b(?:private|public|deprecated|unused|available|exported|optional|needed|used|called|covered)\b")


def effects_in(said: Statement) -> Iterator[Named]:
    text = unprefixed(said.text)
    for found in (each for pattern in _CLAIMS for each in pattern.finditer(text)):
        if _is_an_aside(found, "names") or _STILL.search(" ".join(text[found.end("names") :].split()[:5])):
            continue
        for name in re.split(r",? and |, ", found["names"]):
            *_, owner, last = f".{name.strip('`()')}".split(".")
            if (
                last not in ("py", "md", "rst")
                and not last.isupper()
                and not last.endswith(("Error", "Exception", "Warning"))
            ):
                yield Named("alter", "name", last, said.text, owner)
    for found in (each for pattern in _EDITS for each in pattern.finditer(text)):
        has_its_place = re.search(r"\bin \S+ to \W?$", text[: found.start("file")])
        if not has_its_place and not _is_an_aside(found, "file"):
            yield Named("alter", "file", found["file"].removeprefix("./"), said.text)


def _is_an_aside(found: re.Match[str], group: str) -> bool:
    lead = found.string[found.start() : found.start(group)]
    return bool(
        AS_THEY_ARE.search(re.sub(r"(?i)\b(?:the same|similar\w*|as(?! in| is| done)|document\w*)\b", "", lead))
    )
