"""Whether a sentence claims that the whole change leaves behaviour as it was."""

import re

from soma_action.analysts.obligations.phrases import SUBJECT, caseless

_API = r"(?:the )?(?:public )?(?:api|interface|output)"
_VISIBLE = r"(?:user[- ]visible|user[- ]facing|observable)"
_BEHAVIOUR = (
    rf"(?:(?:{_VISIBLE}|intended|existing|current|runtime|any|all|the) ){{0,3}}"
    rf"(?:{_API} (?:and|or) )?(?:behaviou?r(?:al)?|function(?:al|ality)|semantics?|logic)(?: (?:and|or) {_API})?"
)
_NOT = r"(?:(?:does|do|should|will) ?n[o']t|won't)"
_NO_CHANGE = caseless(
    rf"\b(?:(?:no|zero|without(?: any| a)?) "
    rf"(?:(?:{_BEHAVIOUR}|{_VISIBLE}) (?:changes?|differences?|impact)"
    rf"|(?:changes?|differences?|effect|impact) (?:in|to|of|on) {_BEHAVIOUR})"
    rf"|^{SUBJECT}(?:preserves|keeps) {_BEHAVIOUR}(?=\W*$)|^same behaviou?r(?=[,.]|$)|non-?functional change"
    r"|^(?:the |all )?(?:(?:generated|rendered|resulting|emitted) \w+|outputs?|results?) "
    r"(?:is|are|remains?|stays?) (?:exactly |byte-for-byte )?(?:identical|unchanged|the same)"
    r"(?: (?:as|to) before)?(?=\W*$)"
    r"|^(?:callers|users) (?:see|get|notice) (?:no (?:difference|change)|the same \w+(?: as before)?)(?=\W*$)"
    r"|^nothing changes|^(?:refactor\w*|clean-?up) only"
    rf"|(?:{_NOT}|without) (?:chang|alter|affect)\w* {_BEHAVIOUR}|{_BEHAVIOUR} {_NOT} change"
    rf"|{_BEHAVIOUR}(?: should)?(?: of the (?:library|package|code))?(?: is| are| be| remains?| stays?)? (?:\w+ly )?"
    r"(?:unchanged|preserved|identical|the same)"
    r"|behaviou?r[- ]preserving|pure(?:ly)?(?: a)? (?:refactor\w*|clean-?up|cosmetic)"
    r"|(?:functionally|semantically) (?:equivalent|identical)"
    r"|behaves (?:exactly )?(?:as before|the same|identically))\b"
    r"|(?-i:[\[(]NFC[])]|^NFC:)"
)
_EXCEPTION = caseless(
    r"\b(?:except|other|apart|aside|besides|beyond|otherwise|unless|else|default|when|where|if)\b"
    r"|\bbut (?!(?:the )?behav|no )"
    r"|\bfor (?!existing|users|callers)|\?$"
)
ANNOUNCES_MORE = caseless(
    r"(?:,| and|;) (?:support|allow|accept|reject|fix|implement|deprecate|change|raise)s? "
    r"|: (?:stop|do ?n[o']t|no longer|never|always|only|support|allow|accept|reject|deprecate|raise|return|warn"
    r"|ignore) (?!using |use |import|cach)"
)
"""A `refactor:` title that tells of new behaviour."""
_ALL_A_REFACTORING = caseless(r"(?:a )?pure refactor\w* of [a-z -]+\W?")
_SCOPED = caseless(
    r" (?:in|to|on|of) (?!this (?:pr|change|commit|patch))(?!(?:the )?(?:public )?(?:api|users|callers))"
)


def claims_no_change(text: str) -> bool:
    if not (found := _NO_CHANGE.search(text)) or _EXCEPTION.search(text):
        return False
    if _SCOPED.match(text, found.end()) and not _ALL_A_REFACTORING.fullmatch(text):
        return False
    before = text[: found.start()]
    # "`total` behaves as before" speaks of a part, where "Tidy `total` with no change in behaviour" speaks of all.
    is_of_all = "`" not in before or found[0].lower().startswith(("no", "without", "pure"))
    return is_of_all and not re.search(r"(?:\bnot|n't) (?:an? )?$|follow[- ]?up|later", before)
