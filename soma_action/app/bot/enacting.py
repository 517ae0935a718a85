"""Record each change to `.soma/` that reaches the default branch, and report any that was not ratified."""

from datetime import datetime

from msgspec import structs

from soma_action.app.bot.context import Bot
from soma_action.arbiter.docket import Docket
from soma_action.arbiter.standing import standing_of
from soma_action.github import statuses
from soma_action.github.pulls import Pull, merged_with
from soma_action.model.ledger import Enactment, Said
from soma_action.system.main_line import Step, policy_tree, steps_since

CONTEXT = "soma/policy"


def enactments(bot: Bot) -> list[Enactment]:
    return [event for event in bot.ledger.chain.events if isinstance(event, Enactment)]


def record_enactments(bot: Bot, branch: str) -> None:
    git, tip, known = bot.remote.git, bot.remote.tip(branch), enactments(bot)
    if not known:  # what was there before the bot looked is taken as given
        (newest,) = steps_since(git, tip, None)[-1:]
        given = Enactment(
            pull=0, at=newest.time, job=bot.job, commit=tip, tree=policy_tree(git, tip), paths=(), ratified=True
        )
        bot.ledger.record(lambda: [] if enactments(bot) else [given])
        return
    if policy_tree(git, tip) != known[-1].tree:
        bot.remote.change(known[-1].commit, tip)  # which fetches all that lies between
    done = {each.commit for each in known}
    steps = (step for step in steps_since(git, tip, known[-1].commit) if step.paths and step.commit not in done)
    found = [_enactment(bot, step, branch) for step in steps]
    if policy_tree(git, tip) != [*known, *found][-1].tree:  # a force push has taken changes away
        paths = tuple(git.fields("diff-tree", "-r", "-z", "--name-only", known[-1].commit, tip, "--", ".soma"))
        found.append(_enactment(bot, Step(tip, [], bot.api.now(), paths), branch))
    for each in (each for each in found if not each.ratified):
        said = f"{each.commit[:7]} changed {', '.join(each.paths[:3])} without ratification."
        statuses.set_status(bot.api, each.commit, CONTEXT, "failure", said, f"{bot.web_url}/commit/{each.commit}")
        bot.runner.warning(said)
    bot.ledger.record(lambda: found if enactments(bot) == known else [])


def _enactment(bot: Bot, step: Step, branch: str) -> Enactment:
    tree = policy_tree(bot.remote.git, step.commit)
    found = Enactment(
        pull=0, at=bot.api.now(), job=bot.job, commit=step.commit, tree=tree, paths=step.paths, ratified=False
    )
    for pull in merged_with(bot.api, step.commit) if step.parents else ():
        if pull.merged_at and pull.base.ref == branch:
            return structs.replace(
                found, pull=pull.number, at=pull.merged_at, ratified=_was_law(bot, pull, pull.merged_at, step)
            )
    return found


def _was_law(bot: Bot, pull: Pull, merged: datetime, step: Step) -> bool:
    """Judge it as it stood when it was merged, by the settings that it replaced."""
    events = (each for each in bot.ledger.docket(pull.number).events if not isinstance(each, Said) or each.at <= merged)
    docket = Docket(pull.number, events)
    verdict = next((each for each in reversed(docket.own_verdicts) if each.head == pull.head.sha), None)
    if not verdict or not verdict.proposal or (len(step.parents) > 1 and not {*step.paths} <= {*verdict.proposal}):
        return False
    standing = standing_of(docket, verdict, bot.policy_at(step.parents[0])[1], merged)
    is_held = any(each.item.check == "rules" and not each.item.rule for each in standing.open)
    return not (is_held or standing.vetoes or standing.window)
