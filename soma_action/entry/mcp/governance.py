"""The tools that change the rules. They prepare a proposal or post a comment; only the bot decides anything."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from mcp.server.mcpserver import AcceptedElicitation, Context, Elicit, ElicitationResult, MCPServer, Resolve
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel, Field

from soma_action.entry.mcp.calls import in_thread, in_worker
from soma_action.entry.mcp.connection import Connection
from soma_action.entry.mcp.parameters import ADDS, EDITS, POSTS, READS, Base

if TYPE_CHECKING:
    from soma_action.app.agent.voting import Ballot, Choice

Rationale = Annotated[str, Field(description="Why, for those who will vote.")]
Owner = Annotated[str | None, Field(description="Default: git's user.")]
Paths = Annotated[list[str] | None, Field(description="Where it applies, as in .gitignore.")]
Tools = Annotated[list[str] | None, Field(description="The programs that it bears on.")]
Pull = Annotated[int | None, Field(ge=1, description="The proposal's pull request. Default: this branch's.")]
Head = Annotated[
    str | None, Field(pattern="^[0-9a-fA-F]{7,64}$", description="The commit reviewed; refused if it is not the head.")
]


class Confirmation(BaseModel):
    # No docstring, which the form would show. No default, so a client that accepts a form unread confirms nothing.
    confirm: bool = Field(strict=True, title="Post this vote under my name")


def add_tools(server: MCPServer[Any], connection: Connection) -> None:
    _add_proposals(server, connection.folder)
    _add_votes(server, connection)


def _add_proposals(server: MCPServer[Any], folder: Path) -> None:
    async def rules(context: Context, verb: str, **arguments: Any) -> str:
        return str(await in_worker(folder, context, "rules", verb=verb, **arguments))

    @server.tool(annotations=ADDS, structured_output=False)
    async def propose_rule(
        context: Context,
        id: str,
        hypothesis: Annotated[str, Field(description="What goes wrong without it.")],
        rationale: Rationale,
        type: Literal["vacuole", "wall", "membrane", "chloroplast", "plasmodesma"] = "vacuole",
        paths: Paths = None,
        pattern: Annotated[
            list[str] | None, Field(description="ast-grep patterns that added code must not match.")
        ] = None,
        regex: Annotated[list[str] | None, Field(description="What an added line must not match.")] = None,
        forbid_import: list[str] | None = None,
        requires_change: Annotated[list[str] | None, Field(description="Paths, one of which must change too.")] = None,
        max_function_lines: Annotated[int | None, Field(ge=1)] = None,
        append_only: bool = False,
        run: Annotated[str | None, Field(description="A command that must succeed on the changed paths.")] = None,
        tools: Tools = None,
        owner: Owner = None,
    ) -> str:
        """Write a new rule into the work tree. It has no force until its pull request is ratified and merged."""
        about = {"id": id, "type": type, "hypothesis": hypothesis, "paths": paths, "tools": tools}
        lists = {"pattern": pattern, "regex": regex, "forbid_import": forbid_import, "requires_change": requires_change}
        others = {"max_function_lines": max_function_lines, "append_only": append_only, "run": run}
        return await rules(context, "propose", rationale=rationale, owner=owner, **about, **lists, **others)

    @server.tool(annotations=EDITS, structured_output=False)
    async def amend_rule(
        context: Context,
        id: str,
        rationale: Rationale,
        enforcement: Literal["advisory", "mechanical", "gate"] | None = None,
        hypothesis: str | None = None,
        paths: Paths = None,
        tools: Tools = None,
        owner: Owner = None,
        base: Base = None,
    ) -> str:
        """Record your edit of a rule's file, or make it from these values. It has no force until its pull request is
        ratified and merged."""
        values = {"enforcement": enforcement, "hypothesis": hypothesis, "paths": paths, "tools": tools}
        return await rules(context, "amend", id=id, rationale=rationale, owner=owner, base=base, **values)

    @server.tool(annotations=READS, structured_output=False)
    async def check_consistency(context: Context, base: Base = None) -> str:
        """Check the work tree's rules for faults, conflicts and missing records, and dry-run what they propose."""
        return await rules(context, "check", base=base, embeddings=False)


def _add_votes(server: MCPServer[Any], connection: Connection) -> None:
    """A `Resolve` parameter is filled by the SDK and never from the arguments. It ties an answer to its question."""

    async def prepare(choice: Choice, pull: int | None, **about: Any) -> Ballot:
        def use_case(root: Path) -> Ballot:
            from soma_action.app.agent.voting import Ballot

            return Ballot(root, choice, pull, **about)

        return await in_thread(connection.folder, use_case)

    async def ratification(pull: int | None, head: str | None, findings: tuple[str, ...], reason: str) -> Any:
        return await prepare("ratify", pull, head=head, ids=findings, reason=reason)

    async def veto(pull: int | None, head: str | None, reason: str) -> Any:
        return await prepare("veto", pull, head=head, ids=(), reason=reason)

    def ask(context: Context, ballot: Ballot) -> Elicit[Confirmation]:
        forms = context.client_capabilities.elicitation if context.client_capabilities else None
        if forms is None or (forms.form is None and forms.url is not None):
            raise ToolError(f"Nothing was posted: this client cannot ask a person to confirm.\n{ballot.by_hand()}")
        # The title is part of the plan.
        return Elicit(ballot.question(with_title="code view" not in connection.seen), Confirmation)

    async def ask_to_ratify(context: Context, ballot: Annotated[Any, Resolve(ratification)]) -> Elicit[Confirmation]:
        return ask(context, ballot)

    async def ask_to_veto(context: Context, ballot: Annotated[Any, Resolve(veto)]) -> Elicit[Confirmation]:
        return ask(context, ballot)

    async def cast(ballot: Ballot, answer: ElicitationResult[Confirmation]) -> str:
        if not (isinstance(answer, AcceptedElicitation) and answer.data.confirm):
            raise ToolError(f"Nothing was posted: the person did not confirm.\n{ballot.by_hand()}")
        return await in_thread(connection.folder, lambda _: ballot.cast())

    @server.tool(annotations=POSTS, structured_output=False)
    async def ratify_rule(
        *,
        pull: Pull = None,
        reason: str = "",
        findings: Annotated[tuple[str, ...], Field(description="Ids. Default: every REVISE finding.")] = (),
        head: Head = None,
        ballot: Annotated[Any, Resolve(ratification)],
        answer: Annotated[ElicitationResult[Confirmation], Resolve(ask_to_ratify)],
    ) -> str:
        """Ask the person to confirm a vote for a proposal, and then post it on GitHub under their name."""
        return await cast(ballot, answer)

    @server.tool(annotations=POSTS, structured_output=False)
    async def veto_rule(
        *,
        reason: str,
        pull: Pull = None,
        head: Head = None,
        ballot: Annotated[Any, Resolve(veto)],
        answer: Annotated[ElicitationResult[Confirmation], Resolve(ask_to_veto)],
    ) -> str:
        """Ask the person to confirm a veto of a proposal, and then post it on GitHub under their name."""
        return await cast(ballot, answer)
