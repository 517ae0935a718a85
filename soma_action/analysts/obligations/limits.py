"""The limits that a plan states, in digits, in words or by a name."""

import re
from collections.abc import Iterator

from msgspec import Struct

from soma_action.analysts.obligations.phrases import SUBJECT, caseless, unprefixed
from soma_action.analysts.statements import Statement


class Limit(Struct, frozen=True):
    value: float
    words: str
    is_firm: bool = False
    """It is given as a rule, as in "at most 30", and cannot be a mere measurement, as "over 30" can."""


ORDERED = caseless(
    r"\b(?:must|may not|cannot|can't|has to|needs? to|requires?|rejects?|raises?|refuses?)\b.*"
    r"(?:\b(?:exceed|at (?:most|least)|(?:more|less|fewer|longer|shorter|larger|greater|smaller) than)| [<>]=? )"
    r"|\b(?:at (?:most|least)|up to|no (?:more|longer) than) (?:`[a-z_]|[a-z]+_[a-z])"
)
_SMALL = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: at for at, word in enumerate(f"{_SMALL} eighteen nineteen".split(), 1)}
_WORDS |= {word: 10 * at for at, word in enumerate(_TENS.split(), 2)}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 1000}
_SPELT = rf"(?:(?:a|{'|'.join(_WORDS)})\b[ -]){{0,2}}(?:{'|'.join(_WORDS | _SCALES)})\b(?! (?:{'|'.join(_SCALES)}))"
_NUMBER = rf"[`$]?(?P<number>\d{{1,3}}(?:[,_]\d{{3}})+|\d{{1,12}}(?:\.\d+)?|{_SPELT})(?![\d.]*\d|x\b)"
_BOUND = (
    r"(?:max(?:imum)?|min(?:imum)?|limit(?:s|ed)?|cap(?:s|ped)?|threshold|clamp(?:s|ed)?|restrict(?:s"
    r"|ed)?|truncate[sd]?|bounded)"
)
_FIRM = caseless(
    r"\b(?:at most|no (?:more|longer) than|(?:not|never) exceed|a max(?:imum)? of|(?:capped|limited) (?:at|to)"
    rf"|^{SUBJECT}(?:cap|limit|restrict)s? [^.;,]{{1,60}}? (?:at|to)) {_NUMBER}"
)
_SOMEONE_ELSES = caseless(r"\b(?:because|since|so|already|was|were|upstream|api|server|takes? at most \S+ m?s)\b")
_LIMITS = (
    caseless(
        r"\b(?:at (?:most|least)|up to|(?:more|less|fewer|longer|shorter|larger|greater|bigger|smaller|older"
        r"|deeper) than"
        r"(?: or equal to)?|over|under|above|below|beyond|past|exceed(?:s|ing)?|between \d+ and"
        r"|(?:keeps?|only)(?: the)? (?:first|last)|(?:gives? up|stops?) after|be [<>]=?"
        rf"|{_BOUND}(?: \w+)?(?: of| is|:"
        rf"| =)?) {_NUMBER}"
    ),
    caseless(rf"\b{_BOUND}\b[^.;]{{0,80}}? (?:to|at|of|is(?: now)?) {_NUMBER}"),
    caseless(
        rf"(?<![\w.#]){_NUMBER}`?[ -](?:\w+ )?(?:or (?:more|less|fewer|longer|shorter)|at (?:most|least)|{_BOUND})\b"
    ),
)


def limits_in(said: Statement) -> Iterator[Limit]:
    is_own = not (said.is_hedged or _SOMEONE_ELSES.search(said.text))
    firm = {_value(each["number"]) for each in _FIRM.finditer(unprefixed(said.text)) if is_own}
    for found in (each for pattern in _LIMITS for each in pattern.finditer(said.text)):
        # Code is full of zeros and ones that are no limit.
        if (value := _value(found["number"])) not in (0, 1):
            yield Limit(value, said.text, value in firm)


def _value(number: str) -> float:
    if number[0].isdigit():
        return float(re.sub("[,_]", "", number))
    total = 0
    for word in re.findall("[a-z]+", number.lower()):
        total = (total or 1) * _SCALES[word] if word in _SCALES else total + _WORDS.get(word, 0)
    return total
