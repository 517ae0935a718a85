"""The functions and classes that a plan says will behave differently."""

import re
from collections.abc import Iterator

from soma_action.analysts.obligations.names import AS_THEY_ARE, KIND, Named
from soma_action.analysts.obligations.phrases import SUBJECT, caseless, unprefixed
from soma_action.analysts.statements import Statement

_NAME = r"(?:`+[\w.]+(?:\(\))?`+|[\w.]+\(\)|(?-i:(?:\w+\.)*_?[a-z]+(?:_[a-z0-9]+)+|[A-Z]\w+(?:\.[a-z_]\w+)?))"
_NAMES = rf"(?:both )?(?:the )?(?P<names>{_NAME}(?:(?:, {_NAME})*,? and {_NAME})?)(?: {KIND})?"
_PLACE = r"(?: (?:\(?in |\()`?[\w./-]+\.py`?\)?)?"
_END = r"$|[.,;](?!\w)"
_CLAUSE = rf"(?:^|[,;:] (?:and )?|\b(?:likewise|similarly),? ){SUBJECT}"
_ALTERS = (
    r"(?:fix|correct|harden|guard|patch|adjust|adapt|tighten|handle|support|accept|allow|reject|raise|validate|check"
    r"|skip|ignore|strip|escape|return|preserve|keep|normali[sz]e|avoid|prevent|use|appl[yi]|do|mirror|treat)(?:e?[sd])?"
)
_CLAIMS = (
    caseless(rf"{_CLAUSE}{_NAMES}{_PLACE}(?: is| are| will| can| also)? (?:now|no longer) (?!be \w+ed\b)\w"),
    caseless(
        rf"{_CLAUSE}(?:ma[kd]es?|lets?|teach(?:es)?|taught|(?:fix|correct|harden|guard|patch|adjust)(?:e?[sd])?) "
        rf"{_NAMES}{_PLACE}(?={_END}| [a-z(])"
    ),
    caseless(
        rf"{_CLAUSE}{_ALTERS} (?:[^\s,;]+ ){{1,7}}?in {_NAMES}{_PLACE}(?={_END}| \(| (?:too|as well|and|so|when)\b)"
    ),
    caseless(
        rf"{_CLAUSE}(?:add|appl[yi]|extend)(?:e?[sd])? (?:the same|this|that|a similar|an? (?:\S+ )?(?=check|guard)) ?"
        rf"(?:[\w-]+ ){{1,2}}(?:to|in) {_NAMES}{_PLACE}(?={_END}| \(| (?:too|as well|and|so|when)\b)"
    ),
)
_STILL = caseless(r"\b(?:private|public|deprecated|unused|available|exported|optional|needed|used|called|covered)\b")


def effects_in(said: Statement) -> Iterator[Named]:
    text = unprefixed(said.text)
    for found in (each for pattern in _CLAIMS for each in pattern.finditer(text)):
        lead = re.sub(r"\b(?:the same|similar\w*)\b", "", text[found.start() : found.start("names")])
        if AS_THEY_ARE.search(lead) or _STILL.search(" ".join(text[found.end("names") :].split()[:5])):
            continue
        for name in re.split(r",? and |, ", found["names"]):
            *_, owner, last = f".{name.strip('`()')}".split(".")
            if last != "py" and not last.isupper() and not last.endswith(("Error", "Exception", "Warning")):
                yield Named("alter", "name", last, said.text, owner)
