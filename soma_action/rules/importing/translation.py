"""Make cells of what a line orders."""

import hashlib
import re
from collections.abc import Iterator
from typing import Literal

from msgspec.structs import replace

from soma_action.analysis.patterns import matcher
from soma_action.model.rules import Cell, Example, Examples, Gate, RuleCheck
from soma_action.rules.evaluation import evaluate
from soma_action.rules.examples import change_of
from soma_action.rules.genesis.drafts import anchored, is_sound, slug
from soma_action.rules.importing.bans import SCRIPT, Ban, ban_on_import, ban_on_use
from soma_action.rules.importing.grammar import Order, Unclear, names_in, orders_of
from soma_action.rules.importing.places import Origin, Places, is_program, within
from soma_action.rules.importing.reader import Line
from soma_action.rules.languages import LANGUAGES, language_of

MAX_FUNCTION_LINES = 1000
_PROGRAMS = re.compile(
    r"(sudo|git|gh|npm|npx|pnpm|yarn|bun|pip3?|uv|poetry|conda|python3?|pytest|cargo|go|make|docker(-compose)?|kubectl"
    r"|helm|terraform|rm|curl|twine|prisma|supabase|flutter|dotnet|composer|bundle|mvn|gradle)( |$)"
)
_NO_NAME = re.compile(r"[a-z]+(thing|ly|where|s|ed)|it|them|this|that|code|all|here|there", re.IGNORECASE)
"""Words that may follow "import" without being a module's name."""
_COMMAND = re.compile(r"[a-z./][\w./-]*( [\w./:=@-]+)*")
_FRAMES = {
    "go": "package a\nfunc f() {{\n{}\n}}",
    "rust": "fn f() {{\n{};\n}}",
    "php": "<?php\n{};",
    **dict.fromkeys(["c", "cpp", "dart"], "void f() {{\n{};\n}}"),
    **dict.fromkeys(["java", "csharp"], "class A {{ void f() {{\n{};\n}} }}"),
}
_LONG = ("def f():\n{}", "function f() {{\n{}}}", "func f() {{\n{}}}", "fn f() {{\n{}}}", "fun f() {{\n{}}}")
_LONG_TYPED = ("void f() {{\n{}}}", "class A {{ void f() {{\n{}}} }}", "def f\n{}end", "<?php function f() {{\n{}}}")
_SPOKEN = {"python": ("python",), "typescript": SCRIPT, "javascript": SCRIPT, "rust": ("rust",), "go": ("go",)}


def cells_of(line: Line, origin: Origin, places: Places) -> tuple[list[Cell], str | None]:
    """Return a line's cells, and why the line, or the rest of it, is not gated."""
    cells, why = [], None
    try:
        orders, says_more = orders_of(line)
    except Unclear as unclear:
        return [], str(unclear)
    if origin.globs is None:
        return [], "its file applies only when the agent asks for it"
    for order in orders:
        is_list = order.verb in ("use", "import", "run", "edit", "commit")
        for name in names_in(order.what) if is_list else [order.what]:
            try:
                cell = _Translator(line, origin, places, order).cell(name)
            except Unclear as unclear:
                why = str(unclear)
                continue
            body = f"Imported from `{origin.path}`. If the instruction changes there, change this rule too."
            cell = replace(cell, hypothesis=line.text, describes=(origin.path,), body=body)
            if is_sound(cell):
                cells.append(cell)
            else:
                why = "its check would not pass its own examples"
    return cells, why or ("it forbids more than the check finds" if says_more or not cells else None)


class _Translator:
    def __init__(self, line: Line, origin: Origin, places: Places, order: Order) -> None:
        self._line, self._origin, self._places, self._order = line, origin, places, order
        self._folder = origin.folder

    def cell(self, name: str) -> Cell:
        order, code = self._order, name.strip("`")
        others = [each for each in re.findall(r"`([^`]+)`", self._line.text) if f"`{each}`" not in order.what]
        others += [each.strip("`") for each in names_in(order.then)]
        match order.verb:
            case "run":
                return self._command("git push --force" if code.lower().startswith("force") else code, others)
            case "use" if _PROGRAMS.match(code) and not order.where + order.but:
                return self._command(code, others)
            case "use":
                return self._code(ban_on_use(name, others, self._places), others)
            case "import" if _NO_NAME.fullmatch(name) and not self._places.is_module(name):
                raise Unclear(f"{name} is not known as a module; put it in backticks")
            case "import":
                return self._code(ban_on_import(name), others)
            case "length":
                return self._length(int(name))
            case "edit" | "commit":
                return self._protected(name)
            case "pair":
                return self._pair()
            case "after":
                return self._after(name)
        return self._path_gate("after editing", name, self._places.patterns(name, self._folder), "warn")

    def _id(self, *words: str, detail: str = "") -> str:
        """It follows from what the line says and not from its place, so a later run gives the same one."""
        order, origin = self._order, self._origin
        limits = "".join([origin.folder, *(origin.globs or ()), order.where, order.but, detail]).replace("`", "")
        return slug(
            " ".join(words)[:60], hashlib.sha256(limits.encode(errors="replace")).hexdigest()[:6] * bool(limits)
        )

    def _code(self, ban: Ban, others: list[str]) -> Cell:
        base, languages = self._base(), self._languages(ban.languages)
        probe = Cell(id="probe", check=ban.check)

        def fires(code: str, path: str) -> bool:
            return any(each.violations for each in evaluate([probe], change_of(probe, Example(code=code), path)))

        examples, targets = [], list[str]()
        for language, suffixes in self._suffixes(base, languages).items():
            patterns = [each for suffix in suffixes for each in _narrowed(base, suffix)]
            path = self._sample((*patterns, *(each for each in base if each[0] == "!")))
            frame = _FRAMES.get(language, "{}") if ban.check.pattern else "{}"
            if path and (sample := next((each for each in ban.samples if fires(frame.format(each), path)), None)):
                if any(fires(text, path) for each in others for text in (frame.format(each), *_importing(ban, each))):
                    raise Unclear("its check would also find what the line recommends")
                examples.append(Example(code=frame.format(sample), path=path))
                targets += patterns
        if not examples:
            raise Unclear("no file in its scope is in a language that has this")
        first = examples[0]
        mark = "#" if language_of(first.path or "") in ("python", "ruby") else "//"
        quiet = f"{mark} {ban.name.replace('@', '').replace(':', '').replace('-', ' ')}"
        quiet = "value = 1" if fires(quiet, first.path or "") else quiet
        return Cell(
            id=self._id("no", ban.name),
            falsification="No violation in 180 days.",
            target_paths=(*dict.fromkeys(targets), *(each for each in base if each[0] == "!")),
            check=ban.check,
            examples=Examples(fires=(first,), quiet=(replace(first, code=quiet),)),
        )

    def _length(self, limit: int) -> Cell:
        if not 3 <= limit <= MAX_FUNCTION_LINES:
            raise Unclear(f"a limit on functions must be from 3 to {MAX_FUNCTION_LINES:,} lines")
        samples = tuple(frame.format("    step();\n" * limit) for frame in (*_LONG, *_LONG_TYPED))
        cell = self._code(Ban("", RuleCheck(max_function_lines=limit), samples), [])
        long = cell.examples.fires[0]
        short = replace(long, code=(long.code or "").replace("    step();\n", "", limit - 1))
        examples = Examples(fires=(long,), quiet=(short,))
        return replace(cell, id=self._id(f"functions within {limit} lines"), type="chloroplast", examples=examples)

    def _base(self) -> tuple[str, ...]:
        """Return the patterns of the narrowest place that the line, its headings and its file give."""
        order, places = self._order, self._places
        own = tuple(within(self._folder, each) for each in self._origin.globs or ("*",))
        said = order.where and places.patterns(order.where, self._folder)
        headed = self._headed()
        if said and said[0] != within(self._folder, "*"):
            if self._origin.globs and not set(places.files(*said)) <= set(places.files(*own)):
                raise Unclear("its paths reach beyond its file's globs")
            own = said
        else:
            own = (*(own if self._origin.globs or not headed else headed), *(said or ())[1:])
        but = places.patterns(order.but, self._folder) if order.but else ()
        if any(each[0] == "!" for each in but):
            raise Unclear("its exception names no files")
        return (*own, *(f"!{each}" for each in but))

    def _headed(self) -> tuple[str, ...]:
        """Under "Tests" or "Frontend", an instruction is taken to be for that part alone."""
        for heading in reversed(self._line.headings):
            if re.search(r"\btest(s|ing)?\b", heading, re.IGNORECASE):
                return self._places.named("tests", self._folder)
            for word in re.findall(r"\w[\w./-]*", heading)[:10]:
                folder = word.strip("/.") if "/" in word else word.lower()
                pattern = anchored(f"{self._folder}/{folder}".lstrip("/")) + "/**"
                if any(is_program(language_of(path)) for path in self._places.files(pattern)):
                    return (pattern,)
        return ()

    def _languages(self, own: tuple[str, ...]) -> list[str]:
        above = re.findall(r"\w+", " ".join([*self._line.headings, *self._line.leads]).lower())
        spoken = [language for word in above for language in _SPOKEN.get(word, ())]
        return [each for each in own or filter(is_program, LANGUAGES) if each in spoken or not spoken]

    def _suffixes(self, base: tuple[str, ...], languages: list[str]) -> dict[str, list[str]]:
        """Return those in use, by language. A repository with no code yet gets the usual ones."""
        files = self._places.files(*base)
        used = {path.rpartition(".")[2] for path in files if language_of(path) in languages}
        if not any(is_program(language_of(path)) for path in files):
            used |= {"py", "ts", "tsx", "js"}
        found = {each: [end for end in LANGUAGES[each].suffixes.split() if end in used] for each in languages}
        return {language: suffixes for language, suffixes in found.items() if suffixes}

    def _sample(self, patterns: tuple[str, ...]) -> str | None:
        made_up = (
            re.sub(r"\*+", "example", each.replace("**/", "")).lstrip("/") for each in patterns if each[0] != "!"
        )
        real = (path for path in self._places.files(*patterns) if "," not in path)
        return next(real, None) or next(filter(matcher(patterns), made_up), None)

    def _command(self, command: str, others: list[str]) -> Cell:
        self._check_command(command)
        if any(f"{each} ".startswith(f"{command} ") for each in others):
            raise Unclear("its gate would also stop what the line recommends")
        # Whether `pip` is the wrong tool in some script is not for a gate to settle; "never" is plain.
        gate = Gate(command=(command,), mode="block" if self._order.is_firm else "remind", rule=self._line.text)
        return self._gate(self._id("never run", command), gate, Example(code=command), Example(code="ls"))

    def _after(self, event: str) -> Cell:
        quoted = re.search(r"`(.+)`", event)
        command = quoted[1] if quoted else "git commit" if "commit" in event.lower() else "git push"
        self._check_command(command)
        if "." in command.split()[0] and not command.startswith("./"):
            raise Unclear(f"`{command}` is not a plain command")
        gate = Gate(after=(command,), mode="warn", rule=self._line.text)
        cell_id = self._id("after", command, detail=self._order.then.lower())
        return self._gate(cell_id, gate, Example(code=command), Example(code="ls"))

    def _check_command(self, command: str) -> None:
        if not _COMMAND.fullmatch(command) or "..." in command:
            raise Unclear(f"`{command}` is not a plain command")
        if self._folder or self._origin.globs:
            raise Unclear("a gate on a command cannot be limited to some files")

    def _protected(self, name: str) -> Cell:
        is_commit = self._order.verb == "commit"
        patterns = self._places.named(name, self._folder, must_exist=False)
        if is_commit and any(each.endswith("*") and not each.endswith("**") for each in patterns):
            patterns += ("!*.example", "!*.sample", "!*.template")
        if is_commit or not re.search(r"migrations?[/*`]*$", name, re.IGNORECASE):
            return self._path_gate("never commit" if is_commit else "never edit", name, patterns, "remind")
        # New migrations are the way to change old ones, so only edits count.
        path = self._needed(patterns)
        return Cell(
            id=self._id("migrations append only"),
            falsification="No violation in 180 days.",
            target_paths=patterns,
            check=RuleCheck(append_only=True),
            examples=Examples(fires=(Example(edits=(path,)),), quiet=(Example(adds=(path,)),)),
        )

    def _path_gate(self, verb: str, name: str, patterns: tuple[str, ...], mode: Literal["warn", "remind"]) -> Cell:
        gate = Gate(paths=patterns, mode=mode, rule=self._line.text)
        cell_id = self._id(verb, name, detail=self._order.then.lower())
        return self._gate(cell_id, gate, Example(edits=(self._needed(patterns),)), Example(edits=("unrelated",)))

    def _gate(self, cell_id: str, gate: Gate, fires: Example, quiet: Example) -> Cell:
        return Cell(id=cell_id, type="gate", gates=(gate,), examples=Examples(fires=(fires,), quiet=(quiet,)))

    def _pair(self) -> Cell:
        order, places = self._order, self._places
        changed = places.patterns(order.what, self._folder)
        wanted = tuple(each for name in names_in(order.then) for each in self._near(name))
        path, partner = self._needed((*changed, *(f"!{each}" for each in wanted))), self._needed(wanted)
        return Cell(
            id=self._id("update", *names_in(order.then), "with", *names_in(order.what)),
            type="plasmodesma",
            falsification="No violation in 180 days.",
            target_paths=changed,
            check=RuleCheck(requires_change=wanted),
            examples=Examples(fires=(Example(edits=(path,)),), quiet=(Example(edits=(path, partner)),)),
        )

    def _near(self, name: str) -> tuple[str, ...]:
        """A nested file may name the changelog at the root."""
        try:
            return self._places.named(name, self._folder)
        except Unclear:
            return self._places.named(name, "")

    def _needed(self, patterns: tuple[str, ...]) -> str:
        if path := self._sample(patterns):
            return path
        raise Unclear("its paths match no file")


def _narrowed(patterns: tuple[str, ...], suffix: str) -> Iterator[str]:
    for pattern in (each for each in patterns if each[0] != "!"):
        if pattern.endswith(f".{suffix}"):
            yield pattern
        elif pattern.endswith(("**", "/")):
            yield f"{pattern.rstrip('*')}**/*.{suffix}"
        elif pattern.endswith("*"):
            yield f"{pattern.removesuffix('.*')}.{suffix}"


def _importing(ban: Ban, name: str) -> list[str]:
    return [f"import {name}", f'import "{name}";'] if ban.check.forbid_import else []
