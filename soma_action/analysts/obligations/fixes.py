"""Whether a plan claims a fix that a test could show, and on which platforms the fault shows."""

import re
from collections.abc import Iterable, Iterator

from soma_action.analysts.obligations.phrases import SUBJECT, TYPE, caseless, unprefixed
from soma_action.analysts.statements import Statement

_FIX_TYPES = {"fix", "bugfix", "hotfix", "bug", "bug fix"}
_OTHER_TYPES = caseless(r"feat|feature|docs?|chore|style|tests?|ci|build|perf|refactor|revert")
_FIXES = caseless(
    rf"{SUBJECT}(?:is a )?(?:(?P<fix>(?:bug ?|hot)?fix(?:e[sd])?)|(?:correct|repair|(?:re)?solve|address)(?:e?s)?)"
    r"\b:? (?P<what>.+)"
)
_CRASH = r"(?:crash\w*|(?-i:[A-Z]\w+Error)|infinite (?:loop|recursion)|hang(?:s|ing)?|data loss)\b"
MENDS = caseless(
    rf"^{SUBJECT}(?:prevent|avoid|stop|guard against|do(?:es)? ?n[o']t)s? (?!\w*us(?:e|ing) )"
    rf"(?:\S+ ){{0,2}}`?{_CRASH}"
    rf"|\bno longer (?:\w+ ){{0,3}}`?{_CRASH}|\bthis (?:\w+ )?fixes (?:that|it)\b|^the fix\b|\bfix(?:es)? an? {_CRASH}"
    r"|\b(?:add(?:s|ed)?|includes?|with) (?:an? )?regression test\b|\bregression test is (?:added|included)"
)
_HARM = (
    r"(?:drop|los|swallow|ignor|mangl|corrupt|truncat|overwrit|mutat|strip|discard|duplicat|clobber|break|crash|fail"
    r"|reject|mis(?:pars|read|report|count|handl|interpret)|doubl(?=ing|e[- ]\w+ing)|leak|chok|skip)"
)
# A title that is about harm which has been done, or about getting something right.
_ENDS_HARM = caseless(
    rf"{SUBJECT}(?:stop|avoid|(?:do(?:es)? ?n[o']t|never)|(?:prevent|stop) (?:\S+ ){{1,5}}from(?: being)?"
    rf"|.* no longer) (?:\w+ly )?{_HARM}\w{{0,4}}\b|(?!.*\b(?:link|document|typ)).*(?<!-)\b(?:correctly|properly)\b"
)
_REMEDY = caseless(
    r"(?:handle|guard|prevent|avoid|stop|do(?:es)? ?n[o']t|ensure|make sure|preserve|keep|escape|reject) "
)
_UPKEEP = caseless(
    r"\b(?:us(?:e|ing)|un(?:necessar|need|used)|needless|redundant|repeated|extra|cop(?:y|i)|alloc|creat|comput|import|cach"
    r"|test|doc|warning|depend|call|logic|cover|lookup|helper|place\b|consisten|readab|style|code\b|[A-Z]\d{3})"
    r"|^(?:\S+: )?(?:add|(?:re)?name|format)\b"
)
_PAST_FAULT = caseless(
    rf"\b(?:(?:raised|caused|threw|led to|failed with|used to raise) (?:an? )?`?{_CRASH}|crashed|(?:the|a|this) bug\b"
    r"|(?:was|were) (?:silently|incorrectly|wrongly) )"
)
_TOLD = caseless(r"(?:this (?:\w+ )?)?fixes (?!\W*(?:issue |bug )?(?:\S*#|gh-|http))")
_TRIED = caseless(r"\b(?:tested|verified|ran|pass(?:es|ed)?|green)\b")
_ONLY_THERE = caseless(r"(?:\b(?:on|under|in|with|for|since|and|or) |^)\W?$")
_PLATFORM = caseless(
    r"\b(windows|win32|mac ?os|os ?x|darwin|cygwin|\w+bsd|android|pypy|jython)\b"
    r"|\b(?:c?python|py) ?(?:versions? )?v?(?:(>=) ?|<=? ?|below |before |older than |prior to )?"
    r"([23])(?:\.?(\d+))?(?:\.\d+)?(\+| (?:and|or) (?:later|newer|above|up))?"
)
# Software that the project works with. A bare "in TOML 1.1" may as well be a format that it reads.
_RELEASE = caseless(
    r"\b(?:on|with|under) ((?:old|new)(?:er)? (?:[\w-]+ )?(?:versions|releases)(?: of [\w-]+)?"
    r"|[a-z][\w-]+(?: ?[<>]=? ?| (?:before |since |older than |prior to )?)v?[1-9]\d*\.[\dx]+)"
)
_NEW_SYNTAX = caseless(r"\bt-?strings?\b|\bpep ?(?:649|749|750|758)\b")
_ISSUE = caseless(r"\(?(?:issue |bug )?(?:[\w./-]*#|gh-|https?://\S+?)\d+\)?[.,:]?")
_FEATURE = caseless(
    r"(?:add|implement|introduce|make|improve|allow|support|create|use|remove|deprecate)s? "
    r"|(?-i:Added|Removed) |\(|and "
)
_FAULT = caseless(r"bug|crash|error|exception|regression|incorrect|wrong|off[- ]by|fail|rais")
_SYMPTOM = caseless(rf"{_FAULT.pattern}|only|break|broke|n[o']t\b|warning|hang|remov|need|requir|support|compat")
_TICKED_FIX = caseless(r"\W*(?:bug ?)?fix(?:es)?\s*(?:$|[(:.\N{EM DASH}-])")
_WITH_TESTS = caseless(r",? (?:and|with|plus) (?:add\w* )?(?:\w+ ){0,2}tests?\b.*")
# No test can show such a fix, wherever the plan mentions it.
_UNTESTABLE = caseless(
    r"\b(?:typos?|spelling|docstrings?|readme|changelog|lint\w*|ruff|flake8|pylint|pep ?8"
    r"|pre-commit|typing|mypy|pyright"
    r"|type ?(?:hint|annotation|check|alias|stub)\w*|type errors?|generic types?|deprecat(?:ion\w*|ed (?:us|call)\w+)"
    r"|warnings? .* deprecated|(?-i:DRY)|import (?:order|sort)\w*|(?:unreachable|dead|unused|duplicated?) code"
    r"|race conditions?|(?:a|data) race|races|thread[- ]safe\w*|concurren\w+"
    r"|merge conflicts?|(?:in|for) (?:the )?(?:docs|tests|ci|(?:\S+ )?examples?))\b"
)
# Nor can one show, every time, that the same answer now costs less.
_COST = caseless(
    r"\b(?:perf(?:ormance)?|(?:re)?dos|denial of service|slow(?:ness|down)?|speed|inefficien\w+|backtracking"
    r"|quadratic(?! (?:formula|equation|solver|root|form|curve|spline|b.zier))|o\(n"
    r"|(?:exponential|polynomial|superlinear|cubic) (?:time|complexity|behaviou?r|growth|run ?time|blow-?up)"
    r"|(?:cpu|mem(?:ory)?|resource) (?:leak|usage|use|consumption|exhaustion|growth)s?|reference (?:cycle|leak)s?)"
    r"(?![a-z_])"
)
# These are ordinary words too, so they count only as the whole of what is fixed.
_NO_LOGIC = caseless(
    r"(?:(?:the|an?|some|more|broken|failing|flaky|random|\w+ly|minor|review|code|unit) )*"
    r"(?:docs?|document(?:s|ation)|comments?|links?"
    r"|examples?|formatting|style|wording|grammar|types?|annotations?|ci|build|packaging|tests?|coverage|merge|review"
    r"|\w*warnings?|imports?)(?:$|[.,;:]| (?:and|in|for|on|after|errors?|issues?|failures?|warnings?)\b)"
)


def claims_a_fix(said: Statement, kind: str, rest: Iterable[Statement]) -> bool:
    """A closing keyword alone is no such claim, since features close issues too. The `rest` may explain a title."""
    if said.is_ticked:
        return bool(_TICKED_FIX.match(said.text)) and not kind
    text = _WITH_TESTS.sub("", said.text)
    found, prefix = _FIXES.match(unprefixed(text)), TYPE.match(text)
    is_typed = said.is_title and kind in _FIX_TYPES
    what = _ISSUE.sub("", found["what"] if found else unprefixed(text)).strip(" .,:-")
    is_idle = _NO_LOGIC.match(what) or _NO_LOGIC.fullmatch((prefix and prefix["scope"]) or "")
    prose = re.sub(r"`[^`]*`", "", text)
    if _OTHER_TYPES.fullmatch(kind) or is_idle or _UNTESTABLE.search(prose) or _COST.search(prose):
        return False
    if said.is_hedged and not (found and found["fix"] and text.lower().startswith("this")):
        return False
    if MENDS.search(unprefixed(text)) and (said.is_title or kind not in _FIX_TYPES):
        return True
    if said.is_title and _ENDS_HARM.match(unprefixed(text)) and not _UPKEEP.search(text):
        return True
    if said.is_title and _REMEDY.match(unprefixed(text)) and any(_PAST_FAULT.search(each.text) for each in rest):
        return True
    if is_typed or not found or not what or _FEATURE.match(what):  # as in "Fix #59: Add a command"
        return is_typed
    if said.is_title:
        return bool(found["fix"] or _FAULT.search(what))
    is_spelt_out = "`" in what or (_TOLD.match(text) and len(what.split()) > 3)
    return kind not in _FIX_TYPES and bool(_FAULT.search(what) or (found["fix"] and is_spelt_out))


def fixes_no_behaviour(title: Statement) -> bool:
    """What the body then says of that fix is no claim of another."""
    text = re.sub(r"`[^`]*`", "", title.text)
    return title.is_title and bool(_FIXES.match(unprefixed(text)) and (_UNTESTABLE.search(text) or _COST.search(text)))


def may_be_a_fix(title: Statement, kind: str) -> bool:
    text = unprefixed(title.text)
    is_other_work = _OTHER_TYPES.fullmatch(kind) or any(each.search(text) for each in (_UNTESTABLE, _COST, _UPKEEP))
    return title.is_title and bool(_REMEDY.match(text)) and not is_other_work


def platforms_in(said: Statement, fix: str) -> Iterator[str]:
    """Where the author ran the tests, or where some input comes from, says nothing of the fault."""
    is_aside = said.is_ticked or _TRIED.search(said.text) or not _SYMPTOM.search(said.text)
    for found in _PLATFORM.finditer(said.text):
        if said.text == fix or (not is_aside and _ONLY_THERE.search(said.text[: found.start()])):
            system, since, major, minor, later = found.groups("")
            yield system or f"{major}.{minor}".rstrip(".") + "+" * bool(since or later)
    if said.text == fix:
        yield from ["3.14+"] if _NEW_SYNTAX.search(fix) else []
        yield from (each for each in _RELEASE.findall(said.text) if not _PLATFORM.search(each))
