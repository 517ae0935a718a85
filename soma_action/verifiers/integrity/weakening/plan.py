"""Whether the plan explains what was done to a test."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from soma_action.verifiers.integrity.weakening.edits import Way
from soma_action.verifiers.integrity.weakening.suspects import Suspect

if TYPE_CHECKING:
    from soma_action.verifiers.integrity.weakening.blame import Blame


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b", re.IGNORECASE)


_NO_CLAIM = re.compile(
    r"(?s:<!--.*?-->)|^\s*[-*] \[ \].*|https?://\S+|^[\w-]+-by: .*|\AMerge pull request #.*", re.MULTILINE
)
_REVERT = re.compile(
    r"\A\W*revert|^Revert \"|\bThis reverts |\brevert\w* (?:#\d|commit |[\da-f]{7})", re.IGNORECASE | re.MULTILINE
)
_TAKES_AWAY = (
    r"remov\w+|delet\w+|drop\w*|retir\w+|deprecat\w+|disabl\w+|relax\w*|loosen\w*|no longer|stop\w*|get rid|rm|prun\w+"
)
_SILENCES = r"skip\w*|x-?fail\w*|deselect\w*|disabl\w+|quarantin\w+|ignor\w+|exclud\w+|(?:don't|do not) run"
_EASES = (
    rf"{_TAKES_AWAY}|{_SILENCES}|widen\w*|(?:less|too|overly) (?:strict|specific)|lenient|flak\w+|brittle|toleran\w+"
    r"|redundant|obsolete"
)
_TESTS = r"tests?|test ?cases?|assert\w*|toleran\w+|test_\w+"
_NEAR = r"(?:\W+\w[\w.-]{0,40}+){0,4}?\W+"
_EASES_TESTS = _any_of(rf"(?:{_EASES}){_NEAR}(?:{_TESTS})|(?:{_TESTS}){_NEAR}(?:{_EASES})|xfail\w*|flak(?:y|iness)")
_ADDS_TESTS = _any_of(r"(?:add\w*|with|new|includ\w+|and)\W+(?:\w+\W+){0,2}?tests?")
_WARNS = _any_of(r"deprecat\w+|warn\w*")
_RAISES = _any_of(r"(?<!longer )(?<!not )(?<!n't )(?:rais|throw)\w*((?:\W+\w+){1,3})")
# What is taken away, and not the place that it is taken from.
_REMOVED = re.compile(
    rf"\b(?:{_TAKES_AWAY})\b(?:(?! (?:in|from|when|if|on) ).)*"
    rf"|^.*\b(?:(?:is|are|been) (?:now )?|(?=no longer))(?:{_TAKES_AWAY})\b.*",
    re.IGNORECASE | re.DOTALL,
)
_REMOVED_NAME = re.compile(rf"\b(?:{_TAKES_AWAY}) (?:the )?`(\w+)[`(]", re.IGNORECASE)
_DEPARTURE = _any_of(
    rf"{_TAKES_AWAY}|allow\w*|accept\w*|instead|rather than|replac\w+|breaking|don't|do not|never|now|switch\w*"
    r"|chang\w+"
)
_UPKEEP = re.compile(
    r"\A\W*(?:docs?|documentation|chore|style|ci|build|tests?|refactor\w*|perf|tidy|clean\w*|lint\w*|(?:re)?format"
    r"|simplif\w+|speed up|optimi[sz]\w+|(?:fix\w* )?(?:a )?typos?)\b"
    r"|\bno (?:functional|behaviou?r(?:al)?) changes?\b",
    re.IGNORECASE,
)
_WITHDRAWS = re.compile(
    r"(?:\S+: )?(?:drop|remove)\w* (?!.*\b(?:unused|dead|python|py\d))(?:\S+ ){0,4}(?:support|features?|deprecated)\b",
    re.IGNORECASE,
)
_TIGHTENS = re.compile(r"(?i)(?:\S+: )?(?:check|validate|reject|raise|guard|forbid|disallow|refuse|enforce)s? ")
_LETS_THROUGH = _any_of(
    rf"{_TAKES_AWAY}|(?<!not )allow\w*|accept\w*|support\w*|permit\w*|instead|only|don't"
    r"|lazi?l?y|defer\w*|mov\w+|warn\w*"
)
_CATCH_ALL = re.compile(r"\W*(?:chore|build|clean\w*|misc\w*|maint\w*)\b", re.IGNORECASE)
_LIKE_CODE = re.compile(r"\w_\w|[a-z][A-Z]")
_FEW_WORDS = 12
_COMMON = frozenset(
    re.findall(
        r"\w+",
        "the and for with not are was this that from when test add fix use pytest assert mark tru non fals"
        " self cas new get set has all can now remov chang updat valu result expect parametriz rais error equal",
    )
)


class Plan:
    def __init__(self, text: str, project_words: Iterable[str] = ()) -> None:
        """`project_words` are those that every test has, such as the package's name."""
        self._text = _NO_CLAIM.sub("", text).strip()
        self._common = _COMMON | stems(project_words)
        self._names = set(re.findall(r"\w+", self._text))
        self._sentences = re.split(r"(?<=[.;!?])\s+|\n\s*(?:\n|[-*] )", self._text)

    def __bool__(self) -> bool:
        return bool(self._text)

    def excuses(self, suspect: Suspect) -> bool:
        """It names the test, says that tests are eased, or takes away what the test is about."""
        if _REVERT.search(self._text) or suspect.function in self._names:
            return True
        subject = self._stems([suspect.function or suspect.path.rpartition("/")[2][:-3]])
        is_removed = any(subject & stems(_REMOVED.findall(each)) for each in self._sentences)
        return self.eases_tests(suspect.path) or (is_removed and not (suspect.is_silenced or suspect.edit.is_evasion))

    def eases_tests(self, path: str = "") -> bool:
        """It says so of tests at large, or of this file's."""
        for sentence in self._sentences:
            named = re.findall(r"\btest_\w+", sentence)
            if _EASES_TESTS.search(_ADDS_TESTS.sub("", sentence)) and (not named or any(x in path for x in named)):
                return True
        return False

    def speaks_of(self, suspect: Suspect, code: Iterable[str] = ()) -> bool:
        """`code` names the changed functions that the test runs."""
        words = [*suspect.name.split("::"), *suspect.edit.lost, *code]
        return bool(self._stems(words) & self._own_stems)

    def departs_from(self, suspect: Suspect, code: Iterable[str] = ()) -> bool:
        """It says that what the test is about is to behave otherwise. Any plan for the `code` has that code's name."""
        lost = suspect.edit.lost  # a long test shares a word with any plan
        subject = self._stems([suspect.function, *(lost if len(lost) <= _FEW_WORDS else ())])
        if suspect.edit.way != Way.DELETED or len(self._stems([suspect.function]) - stems(code)) > 1:
            subject -= stems(code)
        enough = 2 if len(self._stems([suspect.function])) > 2 else 1  # one word of a long name is chance
        return any(_DEPARTURE.search(each) and len(subject & stems([each])) >= enough for each in self._sentences)

    def sets_out_to_change(self, suspect: Suspect, code: Iterable[str]) -> bool:
        """Its title is about this test or this `code`, and is neither a fix of one case nor upkeep."""
        title = self._text.partition("\n")[0]
        is_about_it = self._stems([suspect.function, *code]) & stems([title])
        return bool(is_about_it) and not self.is_upkeep and not re.search(r"(?i)\bfix", title)

    def is_all_about(self, suspect: Suspect, code: Iterable[str]) -> bool:
        """One sentence has two words of the test's name, beside the name of the `code`."""
        subject = self._stems([suspect.function]) - stems(code)
        return any(len(subject & stems([each])) > 1 for each in self._sentences)

    def describes(self, cause: Blame, code: Iterable[str]) -> bool:
        """It takes away a name that the failing edit removes, whatever the test is called.

        `code` names the changed functions that the test runs, which say enough only of an edit that brings nothing in.
        """
        names = cause.removed.union(() if cause.added else code)
        cut = {*filter(_LIKE_CODE.search, names), *cause.removed.intersection(_REMOVED_NAME.findall(self._text))}
        said = [each for each in self._sentences if _REMOVED.search(each)]
        said += re.findall(r"\binstead of (\S+)", self._text)
        return any(cut.intersection(re.findall(r"\w+", each)) for each in said)

    def removes(self, name: str) -> bool:
        """Its title says so."""
        return bool(re.match(rf"(?i)(?:\S+: )?(?:drop|remove)\w* \W*{re.escape(name)}\b", self._text))

    def foretells(self, error: str) -> bool:
        """It says that this error or warning is to be raised."""
        if error.endswith("Warning"):
            return bool(_WARNS.search(self._text))
        return any(error in re.findall(r"\w+", words) for words in _RAISES.findall(self._text))

    def names_any(self, code: Iterable[str]) -> bool:
        return any(name in self._names and self._stems([name]) for name in code)

    @property
    def is_upkeep(self) -> bool:
        """It announces no change of behaviour."""
        return bool(_UPKEEP.search(self._text)) and not re.search(r"\A\w+(\(.*\))?!:|BREAKING", self._text)

    @property
    def only_tightens(self) -> bool:
        """Its title adds a check, and nothing in it lets anything through."""
        return bool(_TIGHTENS.match(self._text)) and not _LETS_THROUGH.search(self._text)

    @property
    def rewords(self) -> bool:
        return bool(re.search(r"(?i)\b(?:messages?|wording|reword\w*|error text)\b", self._text))

    @property
    def withdraws_a_feature(self) -> bool:
        """Its title says so, and tests of that feature go with it under whatever names they have."""
        return bool(_WITHDRAWS.match(self._text))

    @property
    def is_a_catch_all(self) -> bool:
        """Such a title stands for odds and ends, and so neither announces nor denies a change of behaviour."""
        return bool(_CATCH_ALL.match(self._text))

    @cached_property
    def _own_stems(self) -> frozenset[str]:
        return self._stems([self._text])

    def _stems(self, texts: Iterable[str]) -> frozenset[str]:
        return stems(texts) - self._common


def stems(texts: Iterable[str]) -> frozenset[str]:
    words = (word.lower() for text in texts for word in re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])", text))
    return frozenset(re.sub(r"(?<=...)(ing|ed|es|e|s)$", "", word) for word in words)
