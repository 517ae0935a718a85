"""Which declared distribution provides an import."""

import re
from functools import cache

from packaging.markers import Marker, UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from soma_action.analysis.conditions import Target
from soma_action.analysis.manifests import Dependency
from soma_action.system.inventory import Inventory

# Well-known distributions whose names do not suggest their modules. It matters only while they are not installed.
_MODULES = {
    "attrs": "attr",
    "beautifulsoup4": "bs4",
    "biopython": "bio",
    "djangorestframework": "rest_framework",
    "dnspython": "dns",
    "grpcio": "grpc",
    "mysqlclient": "mysqldb",
    "opencv": "cv2",
    "pillow": "pil",
    "protobuf": "google",
    "pycryptodome": "crypto",
    "pygobject": "gi",
    "pymongo": "bson gridfs",
    "pymupdf": "fitz",
    "pytest": "_pytest py",
    "pywin32": "pythoncom pywintypes winerror win32api win32com win32con win32event win32file win32gui win32process",
    "scikit-image": "skimage",
    "scikit-learn": "sklearn",
    "setuptools": "pkg_resources",
}
_AFFIXES = re.compile(r"^(python-|py-?|django-)|-?(python|py|binary|headless|bin|client|sdk|\d+)$")
_SHARED_ROOTS = {"google", "azure", "zope", "backports", "jaraco", "sphinxcontrib", "opentelemetry", "ruamel"}
_SYSTEMS = {"linux": "Linux", "darwin": "Darwin", "win32": "Windows"}


def suggests(distribution: str, parts: list[str]) -> bool:
    """Guess from its name whether a distribution has the module with these parts."""
    spellings = _spellings(distribution)
    first = 2 if parts[0] in _SHARED_ROOTS and parts[1:] and parts[0] not in _MODULES.get(distribution, "") else 1
    dotted = {_squeezed("".join(parts[:count])) for count in range(first, len(parts) + 1)}
    return any(not spellings.isdisjoint({name, name.removesuffix("s"), _AFFIXES.sub("", name)}) for name in dotted)


def resembles(distribution: str, module: str) -> bool:
    """Tell whether the names have enough in common that the distribution may have the module."""
    words = {word for word in distribution.split("-") if len(word) > 2} - {"python", "types", "pytest", "sphinx"}
    return _squeezed(module) in _squeezed(distribution) or bool(words & set(module.lower().split("_")))


def providers(
    declared: list[Dependency], parts: list[str], owners: list[str], inventory: Inventory | None
) -> list[Dependency]:
    """Return the declarations that bring a module: directly, through an extra, or by an empty distribution."""
    installed = inventory.distributions if inventory else {}

    def provides(need: Dependency) -> bool:
        if not inventory or need.name not in installed:
            return suggests(need.name, parts) and not need.name.startswith("types-")
        if not owners:  # An editable install records none of its modules.
            return suggests(need.name, parts) and not inventory.owners(parts[0])
        return not _brought_by(need.name, need.extras, inventory, ()).isdisjoint(owners)

    return [need for need in declared if provides(need)]


def applies(need: Dependency, target: Target) -> bool:
    return not need.marker or any(
        _holds(need.marker, target, micro, machine) for micro in (0, 99) for machine in ("x86_64", "AMD64", "arm64")
    )


@cache
def _holds(marker: str, target: Target, micro: int, machine: str) -> bool:
    version = ".".join(map(str, target.version or ()))
    environment = {
        "python_version": version,
        "python_full_version": f"{version}.{micro}",
        "implementation_version": f"{version}.{micro}",
        "implementation_name": "cpython",
        "platform_python_implementation": "CPython",
        "sys_platform": target.platform or "",
        "platform_system": _SYSTEMS.get(target.platform or "", ""),
        "platform_machine": machine,
        "os_name": target.os_name or "",
    }
    try:
        return "extra" in marker or Marker(marker).evaluate(environment)
    except UndefinedComparison, UndefinedEnvironmentName:
        return True


def _brought_by(name: str, extras: frozenset[str], inventory: Inventory, seen: tuple[str, ...]) -> set[str]:
    distribution = inventory.distributions.get(name)
    found = {name}
    if not distribution or seen.count(name) > 1 or (not extras and distribution.has_modules):
        return found
    for text in distribution.requirements:
        asked = {canonicalize_name(extra) for extra in re.findall(r"""extra\s*==\s*["']([^"']*)""", text)}
        if asked & extras or not (asked or distribution.has_modules):
            try:
                needed = Requirement(text)
            except InvalidRequirement:
                continue
            more = frozenset(map(canonicalize_name, needed.extras))
            found |= _brought_by(canonicalize_name(needed.name), more, inventory, (*seen, name))
    return found


@cache
def _spellings(distribution: str) -> frozenset[str]:
    short = _AFFIXES.sub("", distribution)
    names = [distribution, short, _AFFIXES.sub("", short), re.sub(r"-(binary|headless)$", "", distribution)]
    return frozenset(_squeezed(each) for name in names for each in [name, *_MODULES.get(name, "").split()]) - {""}


def _squeezed(name: str) -> str:
    return re.sub(r"[-_.]", "", name.lower())
