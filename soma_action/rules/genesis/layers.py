"""Layering that holds today: parts that others build on, and that know nothing of them."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from soma_action.model.rules import Cell, Example, Examples, Falsifier, RuleCheck
from soma_action.rules.genesis.drafts import anchored, listed, slug
from soma_action.rules.genesis.survey import Survey

MIN_USERS = 3
MIN_SHARE = 1 / 3
"""Of a package's parts, those that must rest on a module for it to be a layer."""
MIN_STATEMENTS = 15
"""A smaller module, such as one that holds the version, is no layer."""
MIN_OVERLAP = 2 / 3


class _Layer(NamedTuple):
    weight: int
    parts: list[str]
    above: set[str]
    sample: str


def layering(survey: Survey) -> list[Cell]:
    found = [(layer, package) for package in survey.packages for layer in _merged(list(_layers(survey, package)))]
    return [_cell(survey, package, layer) for layer, package in sorted(found, key=lambda each: -each[0].weight)]


def _layers(survey: Survey, package: str) -> Iterator[_Layer]:
    part_of = {path: path[len(package) + 1 :].split("/")[0].removesuffix(".py") for path in survey.packages[package]}
    # The package's own `__init__` imports everything to export it, which says nothing of layers.
    part_of = {path: part for path, part in part_of.items() if part.isidentifier() and part[:2] != "__"}
    uses: dict[str, Counter[str]] = {part: Counter() for part in part_of.values()}
    for path, part in part_of.items():
        uses[part].update({part_of[each] for each in survey.imports(path) if each in part_of} - {part})
    below = {part: _reached(uses, part) for part in uses}
    for part in uses:
        files = [path for path, each in part_of.items() if each == part]
        users = {other: uses[other][part] for other in uses if uses[other][part] and not uses[part][other]}
        is_folder, is_in_cycle = files != [f"{package}/{part}.py"], part in below[part]
        if is_in_cycle:  # Then only a direction that many files keep to is more than chance.
            above = {other for other, count in users.items() if count >= MIN_USERS}
        else:
            above = {other for other in uses if part in below[other]}
        # A module of types is meant to name those above it, for type checking.
        is_base = not is_in_cycle and len(above) >= MIN_SHARE * len(uses) and not re.search(r"typ(es|ing)$", part)
        weight = sum(users.get(each, 0) for each in above)
        is_large = sum(1 for path in files for _ in survey.statements(path)) >= MIN_STATEMENTS
        if weight >= MIN_USERS and (is_folder or is_base) and is_large:
            yield _Layer(weight, [part], above, files[0])


def _merged(layers: list[_Layer]) -> list[_Layer]:
    """Parts that carry much the same load are one layer, and make one rule."""
    merged: list[_Layer] = []
    for layer in sorted(layers, key=lambda each: -each.weight):
        for index, other in enumerate(merged):
            shared = other.above & layer.above
            if len(shared) >= MIN_OVERLAP * max(len(other.above), len(layer.above)):
                merged[index] = other._replace(parts=other.parts + layer.parts, above=shared)
                break
        else:
            merged.append(layer)
    return merged


def _cell(survey: Survey, package: str, layer: _Layer) -> Cell:
    name = package.rpartition("/")[2]
    parts, above = ([f"{name}.{each}" for each in sorted(names)] for names in (layer.parts, layer.above))
    scope = []
    for place in (f"{package}/{part}" for part in sorted(layer.parts)):
        left_out = [each for each in survey.scope(package) if each.startswith(f"!{anchored(place)}/")]
        is_file = f"{place}.py" in survey.tree.paths
        scope += [f"{anchored(place)}.py"] if is_file else [f"{anchored(place)}/**/*.py", *left_out]
    return Cell(
        id=slug("layer", name, layer.parts[0]),
        type="plasmodesma",
        hypothesis=f"If {listed(parts, 'or')} imports what is built on it, the package gains an import cycle.",
        falsification=Falsifier(clean_changes=100),
        target_paths=tuple(scope),
        check=RuleCheck(forbid_import=tuple(above)),
        examples=Examples(
            fires=(Example(code=f"import {above[0]}", path=layer.sample),),
            quiet=(Example(code=f"import {name}.{layer.parts[0]}", path=layer.sample),),
        ),
        body=f"Today imports run only from {listed(above)} down to {listed(parts)}, lazy ones and those for type "
        "checking included. Move what both sides need down, or pass it in.",
    )


def _reached(uses: dict[str, Counter[str]], start: str) -> set[str]:
    found: set[str] = set()
    waiting = [start]
    while waiting:
        new = uses[waiting.pop()].keys() - found
        found |= new
        waiting += new
    return found
