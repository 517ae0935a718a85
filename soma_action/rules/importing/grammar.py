"""The sentences whose meaning is plain. Every word of a clause must fit a form, so none can change its sense unseen."""

import re
from typing import Literal, NamedTuple

from soma_action.rules.importing.reader import Line

MAX_LENGTH = 1000

Verb = Literal["use", "import", "run", "edit", "commit", "length", "pair", "after", "after_edit"]


class Order(NamedTuple):
    """Its parts are as the line has them, with code in backticks."""

    verb: Verb
    what: str
    where: str = ""
    but: str = ""
    then: str = ""
    """What must change too, or be done next."""
    is_firm: bool = True


class Unclear(Exception):
    """Why a line is not gated."""


# In a clause, each code span stands as `N`, so that punctuation and words inside it are not read as prose.
_SPAN = r"`\d+`"
_BARE = r"(?>[\w*@-]*[./][\w./*-]*[\w/*](?:\(\))?|[\w-]+/|\w+\(\))"
_NOUN = (
    r"(?: (?:statements?|calls?|functions?|types?|keyword|module|library|package|comments?|director(?:y"
    r"|ies)|folders?|files?|command))?"
)
_NAMED = (
    r"(?:(?:wildcard|star) imports|bare (?:excepts?|`\d+`)(?: clauses| blocks)?|(?:auto-?)?generated (?:files|code)"
    r"|(?:(?:existing|applied|old|committed) )?migrations?|lock ?files?|changelog|print|eval|any(?= types?\b))"
)
_ONE = rf"(?:the )?(?:{_SPAN}|{_BARE}|{_NAMED}){_NOUN}"
_AND = r"(?:,? (?:or|and|nor) |, |(?<=`) ?/ ?(?=`))"
_PLACE = (
    rf"(?:(?:any )?(?:files?|anything|code) (?:in|under|inside) )?(?:the )?"
    rf"(?:{_SPAN}|{_BARE}|(?:production|library|application|source|new) code|production|tests?(?: code)?){_NOUN}"
)
_PLACES = rf"{_PLACE}(?:{_AND}{_PLACE})*"
_WHAT = rf"(?P<what>{_ONE}(?:{_AND}{_ONE})*)"
_FILES = rf"(?P<what>(?:(?:any )?(?:generated )?(?:files?|anything|code) (?:in|under|inside) )?{_ONE}(?:{_AND}{_ONE})*)"
_FILLER = (
    r"(?: (?:directly|manually|by hand|anywhere|ever|at all|in (?:this|the) (?:repo|repository" r"|project|codebase)))*"
)
_SCOPE = (
    rf"{_FILLER}(?: (?:in|inside|within|under|from) (?P<where>{_PLACES}))?{_FILLER}"
    rf"(?:,? \(?(?:except (?:in|for|under)|outside(?: of)?) (?P<but>{_PLACES})\)?)?"
)
_NOT = r"(?:(?:you )?(?:must|should) (?:not|never)|never(?: ever)?|do not(?: ever)?|don'?t(?: ever)?)"
_EDIT = r"(?:manually |directly |hand-)?(?:edit|modify|change|touch|alter)"
_CHANGING = r"(?:you )?(?:chang|edit|modify|touch|updat)(?:e|ing)?"
_LINES = r"(?P<what>\d{1,4}) lines(?: of code| long| each| max)?"
_UNDER = (
    r"(?:under|below|(?:shorter|less|fewer) than|at most|no (?:longer|more) than|(?:to )?(?:a )?max"
    r"(?:imum)?(?: of)?|to|<=?|≤)"
)
_FUNCTIONS = r"(?:all )?(?:functions?|methods)(?:(?: and |/)methods)?"
_EVENT = (
    rf"(?P<what>(?:(?:you run|running|each|every) )?{_SPAN}|(?:each |every |you )?(?:commit" r"(?:ting)?|push(?:ing)?))"
)
_DO = r"(?:always )?(?:run|update|check|verify|regenerate|rebuild|restart|add|open|commit|push)\b"
_FORMS: list[tuple[Verb, str]] = [
    ("import", rf"{_NOT} import (?:from )?(?P<what>{_ONE}(?:{_AND}{_ONE})*|\w+){_SCOPE}"),
    (
        "import",
        rf"(?P<where>{_PLACES}) (?:(?:must|should|may) (?:not|never)|cannot) (?:import|depend on) "
        rf"(?:from )?{_WHAT}{_FILLER}",
    ),
    ("import", rf"no imports (?:of|from) {_WHAT}{_SCOPE}"),
    ("use", rf"(?:{_NOT} (?:use|call|add|leave|write)|no) {_WHAT}{_SCOPE}"),
    ("use", rf"{_WHAT} (?:is|are) (?:forbidden|banned|prohibited|not allowed){_SCOPE}"),
    (
        "use",
        rf"(?:always )?use (?P<then>{_ONE}|(?:the |a )?[\w-]+(?: (?!for|with|in)[\w-]+)?),? \(?(?:instead of"
        rf"|rather than|not|never) {_WHAT}\)?{_SCOPE}",
    ),
    ("use", rf"(?:forbidden|banned|prohibited): {_WHAT}{_SCOPE}"),
    ("run", rf"{_NOT} (?:run|execute) {_WHAT}{_FILLER}"),
    ("run", rf"{_NOT} (?P<what>force[- ]push|`\d+`){_FILLER}"),
    ("edit", rf"{_NOT} {_EDIT}(?: or (?:delete|remove|rename|{_EDIT}))? {_FILES}{_FILLER}"),
    ("commit", rf"{_NOT} commit {_FILES}"),
    (
        "length",
        rf"(?:(?:keep|limit) )?{_FUNCTIONS}(?: (?:must|should) (?:be|stay))?(?: (?:short"
        rf"|small),?)? \(?{_UNDER} ?{_LINES}\)?{_SCOPE}",
    ),
    (
        "length",
        rf"(?:no {_FUNCTIONS} (?:longer than|over)|{_FUNCTIONS} {_NOT} exceed|max(?:imum)? function (?:length"
        rf"|size)(?::| is| of)?) {_LINES}{_SCOPE}",
    ),
    ("length", rf"max(?:imum)? {_LINES} per function{_SCOPE}"),
    ("pair", rf"(?:always )?update (?P<then>{_ONE}) (?:when(?:ever)?|if|after) {_CHANGING} (?P<what>{_PLACES})"),
    ("pair", rf"(?:always )?update (?P<then>{_ONE}) (?:when(?:ever)?|if) (?P<what>{_PLACES}) changes?"),
    (
        "pair",
        rf"(?:when(?:ever)?|if|after) {_CHANGING} (?P<what>{_PLACES}),? (?:always |also )?update "
        rf"(?P<then>{_ONE})(?: too)?",
    ),
    ("after_edit", rf"(?:when(?:ever)?|if|after) {_CHANGING} (?P<what>{_PLACES}),? (?P<then>{_DO}.+)"),
    ("after_edit", rf"(?P<then>(?:always )?run {_SPAN}) after {_CHANGING} (?P<what>{_PLACES})"),
    ("after", rf"after {_EVENT},? (?P<then>(?:{_DO}|do (?!not\b)).+)"),
    ("after", rf"(?P<then>(?:always )?(?:run|update) {_ONE}) after {_EVENT}"),
]
_COMPILED = [(verb, re.compile(form, re.IGNORECASE)) for verb, form in _FORMS]
_BREAK = re.compile(
    rf"(?<=[.!;]) | -{{1,2}} | ?\N{{EM DASH}} ?| \N{{EN DASH}} |, (?=(?:always )?use |because |since |{_NOT} \w)"
    r"| (?=because |\((?:use|it|they|see) )",
    re.IGNORECASE,
)
_HEDGE = re.compile(
    r"\b(unless|except(ing)?|(an|is the|are the|one|sole|with|few) exceptions?|exceptions?(?=:| (is|are|for|appl\w+)\b)"
    r"|exempt\w*|only|but|however|if|when(ever)?|until|without|outside|other than|apart from|besides"
    r"|ok(ay)?|fine|allow\w*|acceptable|permitted|may|can|sometimes|usually|generally|ideally|possible|optional\w*"
    r"|no longer|obsolete|outdated|used to|ignore|prefer\w*|avoid|try to|last resort|sparingly"
    r"|appl(y|ies)|limited to)\b|~~|\?|^(in|on|for|inside|within|under|during|while|before|with) |^`\d+`$",
    re.IGNORECASE,
)
_FORBIDS = re.compile(rf"\b{_NOT}\b|^no\b", re.IGNORECASE)
_LABEL = re.compile(r"(\w[\w &/'-]{0,40}): (?=.)")
_NEGATIVE_LEAD = re.compile(
    rf"(?:things )?(?:{_NOT}|don'ts|what not to do)(?: do)?(?: (?:these|this|the following))?", re.I
)
_NEGATIVE = re.compile(r"\b(never|not|don'?ts?|avoid|forbidden|prohibited|anti-?patterns?|mistakes|wrong|bad)\b", re.I)
_CONDITION = re.compile(
    r"\b(when|while|if|before|after|during|unless|except\w*|only|legacy|old|former|deprecated|obsolete|outdated|myths?"
    r"|examples?|optional|suggestions?|preferences|allowed|ask|without|propos\w+)\b",
    re.IGNORECASE,
)
_GENERAL = re.compile(
    r"((please|always|follow|these|the|following|our|here|are|some|key|core|general|hard|strict|code|coding|project|and"
    r"|important|critical|note|warning|mandatory|required|rules?|guidelines|conventions|standards|style|quality|must|do"
    r"|constraints|principles|requirements|logging|types?|typing|safety|security|imports|git|forbidden|prohibited"
    r"|typescript|javascript|python|package|management|manager|formatting|dependencies|errors?|handling)\b[ &/]*)*",
    re.IGNORECASE,
)


def orders_of(line: Line) -> tuple[list[Order], bool]:
    """Return what a line orders, and whether it forbids more than that. Raise Unclear if that is nothing."""
    if len(line.text) > MAX_LENGTH:
        raise Unclear(f"it is longer than {MAX_LENGTH:,} characters")
    spans = re.findall(r"`([^`]+)`", line.text.replace("``", "`"))
    clauses = [each.strip(" .!;") for each in _BREAK.split(masked(line.text))]
    above = [masked(each).strip(" :.!") for each in (*line.headings, *line.leads)]
    is_negated = bool(above and _NEGATIVE_LEAD.fullmatch(above[-1]))
    if (label := _LABEL.match(clauses[0])) and not _order(clauses[0]):
        # In "No prints: use the logger" the label is the order; in "Tests: no sleeps" it is a condition.
        is_order = _order(label[1])
        clauses[:1] = [label[1], clauses[0][label.end() :]] if is_order else [clauses[0][label.end() :]]
        above += [] if is_order else [label[1]]
        is_negated = bool(not is_order and _NEGATIVE_LEAD.fullmatch(label[1]))
    if is_negated and not _FORBIDS.match(clauses[0]) and not re.search(r"instead of|rather than|\bnot\b", clauses[0]):
        clauses[0] = f"never {clauses[0]}"
    found = {clause: _order(clause) for clause in clauses}
    orders = [order for order in found.values() if order]
    rest = [clause for clause in clauses if not found[clause]]
    if not orders:
        is_hedged = _HEDGE.search(" ".join(rest)) and _FORBIDS.search(" ".join(rest))
        raise Unclear("it has a condition or leaves room for judgement" if is_hedged else "no check says the same")
    if any(_HEDGE.search(each) for each in (*rest, masked(line.beside[: MAX_LENGTH * 5]))) or line.text.endswith(":"):
        raise Unclear("it has a condition or leaves room for judgement")
    _hold_to_context(orders, above, len(line.headings))

    def unmasked(text: str) -> str:
        return re.sub(r"`(\d+)`", lambda span: f"`{spans[int(span[1])]}`", text)

    whole = [
        each._replace(
            what=unmasked(each.what), where=unmasked(each.where), but=unmasked(each.but), then=unmasked(each.then)
        )
        for each in orders
    ]
    return whole, any(_FORBIDS.search(each) for each in rest)


def masked(text: str) -> str:
    """Return prose without emphasis, links and emoji, and with a number in place of each code span."""
    parts = re.split(r"`[^`]+`", text.replace("``", "`"))
    text = "".join(f"{part.replace('`', '')}`{index}`" for index, part in enumerate(parts)).rsplit("`", 2)[0]
    text = re.sub(r"\[([^][]+)\]\([^()]*\)", r"\1", text)
    text = re.sub(r"(?<![\w/*])(\*\*|\*|__|_)(?=[\w`])(.+?)(?<!/)\1(?![\w/*]|\.\w)", r"\2", text)
    text = re.sub(
        "^[\N{CROSS MARK}\N{NO ENTRY SIGN}\N{NO ENTRY}] *(?!never|do not|don't|no )", "Wrong: ", text, flags=re.I
    )
    return " ".join(re.sub("[\u2600-\u27bf\ufe0f\U0001f300-\U0001faff]", "", text).split())


def _hold_to_context(orders: list[Order], above: list[str], headings: int) -> None:
    for index, text in enumerate(above):
        is_lead = index >= headings
        if _CONDITION.search(text) or (is_lead and not _GENERAL.fullmatch(text) and not _NEGATIVE_LEAD.fullmatch(text)):
            raise Unclear("what stands over it may limit it")
        # Among things not to do, "use X instead of Y" may be the mistake itself.
        if _NEGATIVE.search(text) and any(order.then or order.verb == "length" for order in orders):
            raise Unclear("what stands over it may reverse it")


def _order(clause: str) -> Order | None:
    clause = re.sub(r"^please ", "", clause, flags=re.IGNORECASE)
    for verb, form in _COMPILED:
        if found := form.fullmatch(clause):
            what, where, but, then = (found.groupdict().get(key) or "" for key in ("what", "where", "but", "then"))
            if not re.search(r"\b(not|never|no|unless|except|if|only|don't)\b", then, re.IGNORECASE):
                return Order(verb, what, where, but, then, is_firm=not then)
    return None


def names_in(phrase: str) -> list[str]:
    """Return the things that a phrase lists: code as it is, in its backticks, and words without their trimmings."""
    found = re.findall(
        rf"bare `[^`]+`|`[^`]+`|{_BARE}|{_NAMED}|(?:library|application|source|new)(?= code)|production"
        r"|tests?\b|force.push|^\w+$",
        phrase,
        re.I,
    )
    # "Generated files in `dist/`" are those in `dist/`.
    is_placed = re.match(r"(any )?generated \w+ (in|under|inside) ", phrase, re.IGNORECASE)
    return found[1:] if is_placed else found
