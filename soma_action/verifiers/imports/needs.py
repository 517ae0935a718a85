"""On which Pythons and platforms a use has to work."""

import ast
import re
from itertools import islice

from soma_action.analysis.conditions import UNKNOWN, Target
from soma_action.system import standard_library
from soma_action.system.inventory import Inventory
from soma_action.verifiers.imports.side import NEWEST_PYTHON, Side
from soma_action.verifiers.imports.uses import Use

PLATFORMS = {"linux": "posix", "darwin": "posix", "win32": "nt"}

_ASKS_WHAT_IS_THERE = re.compile(
    r"(?i)version|\b_?(has|have)|_has_|getattr|find_spec|find_loader|import|avail|install|support|\.modules|\bdir\("
    r"|platform|\b_?(is_)?(py\d|pypy|win|mac|linux|jython)"
)
_SKIPS_TESTS = re.compile(r"(?i)skip|xfail|@[\w.]*(requires|needs|only)|sys\.path|syspath|sys\.modules")
_MAX_IMPORTERS = 20


def pythons_for(side: Side, path: str) -> frozenset[int]:
    """Return the Pythons that a file must run on. A project that does not say is held to its own interpreter."""
    return side.admitted(path) or frozenset([side.inventory.minor if side.inventory else NEWEST_PYTHON])


def needed_on(side: Side, use: Use) -> frozenset[Target]:
    """Return the interpreters on which a failure of this use would go unhandled."""
    targets = {_target(minor, platform) for minor in pythons_for(side, use.path) for platform in PLATFORMS}
    return _reaching(side, use, frozenset(targets), (use.path,))


def is_needed_here(side: Side, use: Use) -> bool:
    """Tell whether the use has to work in the project's own environment."""
    return bool(side.inventory and _reaching(side, use, frozenset([target_of(side.inventory)]), (use.path,)))


def target_of(inventory: Inventory) -> Target:
    return _target(inventory.minor, inventory.platform)


def minors(targets: frozenset[Target]) -> frozenset[int]:
    return frozenset(target.version[1] for target in targets if target.version)


def _target(minor: int, platform: str) -> Target:
    return Target((3, minor), platform, PLATFORMS.get(platform, "posix"), "cpython")


def _reaching(side: Side, use: Use, targets: frozenset[Target], seen: tuple[str, ...]) -> frozenset[Target]:
    if use.kind == "entry point":
        return targets
    context = use.context
    if context.recovers_from(use.error) or (context.catches(use.error) and context.in_function):
        return frozenset()
    if _is_skipped_test(side, use):
        return frozenset()
    targets = frozenset(each for each in targets if context.can_run(each) and not _is_hedged(use, each))
    if targets and (use.tried or context.handles(AttributeError)):
        targets = _after_trying(side, use, targets)
    return _through_importers(side, use.path, targets, seen) if targets and len(seen) < 4 else targets


def _is_hedged(use: Use, target: Target) -> bool:
    """Tell whether a condition that cannot be worked out may be there to see if the use will work."""
    context, facts = use.context, target.facts()[0]
    unknown = [ast.unparse(each) for each in context.conditions if use.guards.value(each, facts) is UNKNOWN]
    if not context.in_function and use.kind == "import":
        return any("__name__" not in text for text in unknown)
    asks = rf"\b{use.top} is not None|^{use.top}$|not not {use.top}$|not {use.top} is None"
    return any(_ASKS_WHAT_IS_THERE.search(text) or re.search(asks, text) for text in unknown)


def _is_skipped_test(side: Side, use: Use) -> bool:
    """Tests have many ways to stand aside, and the tests check reports those that run and fail."""
    if side.snapshot.role(use.path) != "test":
        return False
    text = side.text(use.path)
    if use.context.in_function:
        return bool(_SKIPS_TESTS.search(text) or re.search(rf"""["'/]{use.top}\.py["']""", text))
    folders = use.path.split("/")
    conftests = (side.text("/".join([*folders[:depth], "conftest.py"])) for depth in range(len(folders)))
    before = "\n".join(text.split("\n")[: use.line - 1])
    names = rf"""["'/]({re.escape(folders[-1])}|{re.escape("".join(folders[-2:-1]))}/?\*?(\.py)?)["']"""
    return bool(re.search(r"importorskip|SkipTest|sys\.modules\[", before)) or any(
        "collect_ignore" in each and re.search(names, each) for each in conftests
    )


def _after_trying(side: Side, use: Use, targets: frozenset[Target]) -> frozenset[Target]:
    """A fallback is needed where the first choice fails. An `else` clause follows a choice that was optional."""
    if not use.context.handles(ModuleNotFoundError) or not use.tried:
        optional = any(first.context.catches(ModuleNotFoundError) for first in use.tried)
        return frozenset() if optional or use.context.handles(AttributeError) else targets
    failing: set[int] = set()
    for first in use.tried:
        if side.loaded(first):
            continue
        if standard_library.is_module(first.top):
            working = standard_library.pythons_with(".".join(first.parts), minors(targets))
            failing |= minors(targets) - (working or frozenset())
        elif side.inventory and not side.inventory.package(first.top):
            return targets
    return frozenset(target for target in targets if minors(frozenset([target])) <= failing)


def _through_importers(side: Side, path: str, targets: frozenset[Target], seen: tuple[str, ...]) -> frozenset[Target]:
    """A module that the project imports only behind guards is behind those guards itself."""
    reached: frozenset[Target] = frozenset()
    shipped = side.is_shipped(path)
    importers = (use for use in side.importers(path) if use.path not in seen and side.is_shipped(use.path) == shipped)
    count = 0
    for count, use in enumerate(islice((use for use in importers if not use.context.type_checking), _MAX_IMPORTERS), 1):
        reached |= _reaching(side, use, targets, (*seen, use.path))
        if reached == targets or count == _MAX_IMPORTERS:
            return targets
    is_package = path.endswith("__init__.py") and side.snapshot.module_name(path).isidentifier()
    return reached if count and not is_package else targets
