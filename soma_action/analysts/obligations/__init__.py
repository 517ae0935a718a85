"""What a plan commits a change to. The reading is conservative: what is not plainly said is not held against it."""

from msgspec import Struct

from soma_action.analysts.obligations.effects import effects_in
from soma_action.analysts.obligations.errors import errors_in
from soma_action.analysts.obligations.fixes import MENDS, claims_a_fix, fixes_no_behaviour, may_be_a_fix, platforms_in
from soma_action.analysts.obligations.limits import ORDERED, Limit, limits_in
from soma_action.analysts.obligations.names import Alike, Named, alike_in, named_in, not_undone
from soma_action.analysts.obligations.no_change import ANNOUNCES_MORE, claims_no_change
from soma_action.analysts.obligations.phrases import TICKET, TYPE
from soma_action.analysts.statements import statements_of


class Obligations(Struct, frozen=True, kw_only=True):
    """Each is given with the words that state it."""

    fix: str | None = None
    likely_fix: str | None = None
    """A title such as "Handle empty carts". It may be about style, so it counts only in a change that adds tests."""
    platforms: tuple[str, ...] = ()
    """Those on which alone the fault may show: `Windows`, say, or `Flask 3.0`, or `3.12` and `3.12+` for Python."""
    no_change: str | None = None
    is_only_a_refactoring: bool = False
    """`no_change` is implied by the title's type, which leaves the interface free to change."""
    named: tuple[Named, ...] = ()
    altered: tuple[Named, ...] = ()
    alike: tuple[Alike, ...] = ()
    errors: tuple[tuple[str, str], ...] = ()
    limits: tuple[Limit, ...] = ()
    bounds: tuple[str, ...] = ()
    """Sentences that may state a limit by a name, as in "`size` must exceed `margin`"."""


def obligations_of(plan: str) -> Obligations:
    everything = statements_of(plan)
    said = [each for each in everything if not each.is_step]
    steps = (named for each in everything if each.is_step and not each.is_hedged for named in named_in(each))
    title = TYPE.match(TICKET.sub("", said[0].text)) if said and said[0].is_title else None
    kind = (title["type"] or title["tag"] or "").lower() if title else ""
    if kind == "revert" or (said and said[0].text.startswith('Revert "')):
        return Obligations()
    plain = [each for each in said if not each.is_hedged]
    no_change = next((each.text for each in said if claims_no_change(each.text)), None)
    of_fixes = [] if said and fixes_no_behaviour(said[0]) else said
    fixes = (each.text for each in of_fixes if not each.is_promise and claims_a_fix(each, kind, said))
    fix = next((each for each in fixes if not no_change or not MENDS.search(each)), None)
    is_implied = bool(title and kind == "refactor" and not title["breaks"] and not fix and "BREAKING" not in plan)
    is_implied = is_implied and not ANNOUNCES_MORE.search(said[0].text)
    own = [each for each in plain if not each.is_ticked or "`" in each.text]
    last_words = [each for each in everything if each.is_step and not each.is_hedged][1:]
    named = [named for each in own for named in named_in(each)]
    removed = {each.name for each in named if each.deed == "remove"}
    altered = (altered for each in (*own, *last_words) for altered in effects_in(each))
    is_a_remedy = not (fix or no_change) and bool(said) and may_be_a_fix(said[0], kind)
    likely_fix = said[0].text if is_a_remedy else None
    either = fix or likely_fix
    return Obligations(
        fix=fix,
        likely_fix=likely_fix,
        platforms=tuple(dict.fromkeys(name for each in said for name in platforms_in(each, either))) if either else (),
        no_change=no_change or (said[0].text if is_implied else None),
        is_only_a_refactoring=is_implied and not no_change,
        named=tuple(not_undone([*named, *(each for each in steps if each.deed == "add")])),
        altered=tuple(each for each in altered if each.name not in removed),
        alike=tuple(alike for each in said if not each.is_ticked for alike in alike_in(each)),
        errors=tuple(dict(error for each in said for error in errors_in(each)).items()),
        bounds=tuple(each.text for each in own if ORDERED.search(each.text)),
        limits=tuple(
            {
                limit.value: limit
                for each in everything
                if not (each.is_ticked or each.is_promise)
                for limit in limits_in(each)
            }.values()
        ),
    )
