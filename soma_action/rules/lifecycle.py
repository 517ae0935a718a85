"""How a rule stands: a pure function of the rule, its record and the time."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, time, timedelta
from itertools import takewhile
from typing import Literal, NamedTuple, get_args

from soma_action.model.rules import Cell, Enforcement, Falsifier
from soma_action.rules.adherence import adherence
from soma_action.rules.record import Record, Sighting, Trial

HALF_LIFE = timedelta(days=30)
LEAST_OUTCOMES = 5
_RECENT_OUTCOMES = 20
_EARNS: dict[Enforcement, tuple[float, int]] = {"gate": (0.95, 50), "mechanical": (0.85, 20)}
_KEEPS: dict[Enforcement, float] = {"gate": 0.85, "mechanical": 0.7, "advisory": 0}
_RANK = get_args(Enforcement).index
_NUMBERS = {word: n for n, word in enumerate("one two three four five six seven eight nine ten".split(), 1)}  # noqa: SIM905
_COUNT = rf"(?<![\w,.-])(\d{{1,6}}|{'|'.join(_NUMBERS)})\b"
_NO_VIOLATION = re.compile(r"\b(?:no|without(?: a| any)?|zero) violations?\b|never (?:violated|fires)")

Stage = Literal["active", "dormant", "expired", "falsified", "dead"]


class Score(NamedTuple):
    in_scope: int
    triggers: int
    violated: int
    true: int
    false: int

    @classmethod
    def of(cls, trials: Sequence[Trial | Sighting]) -> Score:
        outcomes = [each.outcome for each in trials]
        fired, violated = sum(each.fired for each in trials), sum(each.violated for each in trials)
        return cls(len(trials), fired, violated, outcomes.count("true"), outcomes.count("false"))

    @property
    def merit(self) -> float:
        """Fitness before weighting."""
        return (self.true + 1) / (self.triggers + 2)

    @property
    def adherence(self) -> float | None:
        return adherence(self.violated, self.in_scope)

    @property
    def is_mostly_false(self) -> bool:
        return self.true + self.false >= LEAST_OUTCOMES and self.false > self.true


class Vitals(NamedTuple):
    cell: Cell
    score: Score
    fitness: float
    confidence: float
    stage: Stage
    enforcement: Enforcement | None
    """In force, which is none for a dead rule."""
    earned: Enforcement | None
    """A step up that the evidence supports. It is a proposal, and takes no effect."""
    remarks: tuple[str, ...]
    stale: str | None = None
    """Why it may no longer fit the repository, which only git can tell."""
    agents: Score = Score(0, 0, 0, 0, 0)
    """By agents' sessions, where `score` is by pull requests."""
    is_upheld: bool = False
    """It is active by pull requests alone."""


def in_force(cell: Cell, trials: Sequence[Trial]) -> Enforcement | None:
    """Death and steps down need nobody's word, and do not depend on the time."""
    if cell.is_wall:
        return "gate"
    if Score.of(trials).is_mostly_false:
        return None
    outcomes = [each.outcome for each in trials if each.outcome][-_RECENT_OUTCOMES:]
    share = outcomes.count("true") / len(outcomes) if len(outcomes) >= LEAST_OUTCOMES else 1
    return next(level for level, least in _KEEPS.items() if _RANK(level) <= _RANK(cell.enforcement) and share >= least)


def vitals_of(cell: Cell, record: Record, now: datetime, born: datetime | None = None) -> Vitals:
    """`born` is when the rule was last ratified. It cannot have been idle before that, nor before the ledger began."""
    trials = [each for each in record.of_rule(cell) if each.at <= now]
    sightings = record.sightings(cell)
    score, agents, enforcement = Score.of(trials), Score.of(sightings), in_force(cell, trials)
    created = datetime.combine(cell.created, time(), UTC) if cell.created else None
    start = max(filter(None, [born or created, next(iter(record.pulls), now)]))
    since = max([start, *(each.at for each in trials[-1:])])
    is_upheld = cell.is_wall or not _troubles(cell, record, trials, start, since, now)
    # A rule that the hook enforces has clean pull requests because it works.
    start = max([start, *(each.at for each in sightings if each.violated)])
    since = max([since, *(each.at for each in sightings)])
    troubles = _troubles(cell, record, trials, start, since, now)
    remarks = [text for _, text in troubles]
    merit = (score.true + agents.true + 1) / (score.triggers + agents.true + agents.false + 2)
    fitness, confidence = merit * cell.impact_weight, 0.5 ** (max(now - since, timedelta()) / HALF_LIFE)
    if cell.is_wall:
        return Vitals(cell, score, fitness, 1, "active", "gate", None, tuple(remarks), None, agents, is_upheld)
    if enforcement and enforcement != cell.enforcement:
        remarks.append(f"it has stepped down from {cell.enforcement}, as too many recent outcomes are false")
    stage = troubles[0][0] if troubles else "active"
    earns = (
        level for level, (least, triggers) in _EARNS.items() if score.merit >= least and score.triggers >= triggers
    )
    earned = next(earns, None) if is_upheld and cell.check and enforcement == cell.enforcement else None
    earned = earned if earned and _RANK(earned) > _RANK(cell.enforcement) else None
    return Vitals(cell, score, fitness, confidence, stage, enforcement, earned, tuple(remarks), None, agents, is_upheld)


def is_proven(vitals: Vitals) -> bool:
    merit, triggers = _EARNS["mechanical"]
    return vitals.is_upheld and vitals.score.merit >= merit and vitals.score.triggers >= triggers


def _troubles(
    cell: Cell, record: Record, trials: Sequence[Trial], start: datetime, since: datetime, now: datetime
) -> list[tuple[Stage, str]]:
    """Worst first. It can be falsified from `start`, and was last in scope at `since`."""
    score, idle = Score.of(trials), now - since
    troubles: list[tuple[Stage, str]] = []
    if score.is_mostly_false:
        troubles.append(("dead", f"{score.false} of its {score.true + score.false} outcomes are false"))
    if met := _falsified(cell, trials, start, now):
        troubles.append(("falsified", met))
    if idle >= HALF_LIFE and in_force(cell, trials):  # a dead rule is in no change's scope
        pulls = bisect_right(record.pulls, now) - bisect_right(record.pulls, since)
        sessions = sum(each.at > since for each in record.sessions.values() if each.files)
        passed = pulls + min(sessions, pulls)  # so agents alone expire nothing
        is_over = idle.days >= (cell.expiry_days or idle.days + 1) or passed >= (cell.expiry_sessions or passed + 1)
        idleness = f"no change has come under it for {idle.days:,} days and {pulls:,} pull requests"
        also = f", nor in {sessions:,} agents' sessions" * bool(sessions)
        troubles.append(("expired" if is_over else "dormant", idleness + also))
    return troubles


def falsifier_of(cell: Cell) -> Falsifier | None:
    """Return the falsification in a form that can be evaluated, if its words are one of the few that we know."""
    if isinstance(cell.falsification, Falsifier):
        return cell.falsification
    text = " ".join(re.sub(r"(?<=\d),(?=\d{3})", "", cell.falsification.lower()).split())

    def number(unit: str) -> int | None:
        found = re.search(rf"{_COUNT}(?: [\w-]+){{0,2}}? (?:{unit})\b", text)
        return (_NUMBERS.get(found[1]) or int(found[1]) or None) if found else None

    changes = number("changes|prs|pull requests")
    if changes and re.search(r"\bpass\w*\b.*\bfirst push", text) and not re.search(r"\b(?:not|fail)", text):
        return Falsifier(first_push_passes=changes)
    if _NO_VIOLATION.search(text) and (changes or number("days")):
        return Falsifier(clean_changes=changes) if changes else Falsifier(quiet_days=number("days"))
    return None


def _falsified(cell: Cell, trials: Sequence[Trial], start: datetime, now: datetime) -> str | None:
    """A rule that everyone obeys is retired only on terms that it has set itself."""
    if not (terms := falsifier_of(cell)):
        return None

    def streak(holds: Callable[[Trial], bool]) -> int:
        return len([*takewhile(lambda each: each.at >= start and holds(each), reversed(trials))])

    def is_clean(trial: Trial) -> bool:
        return not trial.violated and trial.outcome != "true"

    if terms.clean_changes and streak(is_clean) >= terms.clean_changes:
        return f"{terms.clean_changes} changes in scope in a row had no violation"
    if terms.first_push_passes and streak(lambda each: each.passed_first) >= terms.first_push_passes:
        return f"{terms.first_push_passes} changes in scope in a row passed on their first push"
    quiet = now - max([start, *(each.at for each in trials if not is_clean(each))])
    return (
        f"it has not been violated for {quiet.days:,} days"
        if quiet.days >= (terms.quiet_days or quiet.days + 1)
        else None
    )
