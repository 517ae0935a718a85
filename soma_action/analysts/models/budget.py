"""A view as the text that a model is sent: masked, of bounded size, and saying what it leaves out."""

import json
from collections import Counter
from collections.abc import Callable
from typing import Any

import msgspec

from soma_action.model.views import CodeView, SpecView

MOST_CHARACTERS = 48_000
_FOR_NOTES = 1000
_LONGEST = {"plan": 16_000, "source": 6000}
_LONGEST_OTHER, _MOST_NESTED = 500, 40
_OVERLAP = 4000
"""Read beyond a cut, so that a secret which straddles it is still recognised."""


def fitted(view: SpecView | CodeView, mask: Callable[[str], str]) -> str:
    fields: dict[str, Any] = msgspec.to_builtins(view)
    lists = {name: value for name, value in fields.items() if isinstance(value, list | tuple)}
    cutter = _Cutter(mask)
    sent: dict[str, Any] = {name: [] if name in lists else cutter.cut(name, value) for name, value in fields.items()}
    room = MOST_CHARACTERS - _FOR_NOTES - len(_text(sent))
    notes = []
    # Each list gets an equal share, and what a small one does not use goes to the larger ones.
    for done, name in enumerate(sorted(lists, key=lambda name: len(_text(lists[name])))):
        share = room // (len(lists) - done)
        for entry in lists[name]:
            if (size := len(_text(short := cutter.cut(name, entry))) + 1) > share:
                notes.append(f"{len(lists[name]) - len(sent[name])} of the {len(lists[name])} {name}")
                break
            sent[name].append(short)
            share, room = share - size, room - size
    notes += [f"the end of {number} `{name}`" for name, number in cutter.shortened.items()]
    return _text(sent | {"left_out": notes} if notes else sent)


class _Cutter:
    def __init__(self, mask: Callable[[str], str]) -> None:
        self._mask = mask
        self.shortened: Counter[str] = Counter()

    def cut(self, name: str, value: Any) -> Any:
        match value:
            case str():
                return self._string(name, value)
            case dict():
                return {key: self.cut(key, each) for key, each in value.items()}
            case list() | tuple():
                self.shortened.update([name] * (len(value) > _MOST_NESTED))
                return [self.cut(name, each) for each in value[:_MOST_NESTED]]
        return value

    def _string(self, name: str, whole: str) -> str:
        most = _LONGEST.get(name, _LONGEST_OTHER)
        # A file's name can hold bytes that JSON cannot.
        masked = self._mask(whole[: most + _OVERLAP]).encode(errors="replace").decode()
        kept = masked[:most]
        while (excess := len(_text(kept)) - 2 - most) > 0:  # an escape takes up to six characters
            kept = kept[: -(excess // 6 + 1)]
        if kept == masked and len(whole) <= most + _OVERLAP:
            return kept
        self.shortened[name] += 1
        return f"{kept} [the rest is left out]"


def _text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
