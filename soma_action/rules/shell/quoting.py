"""Cuts a shell word into its literal text and its expansions."""

import re
from typing import TYPE_CHECKING

from soma_action.rules.shell.limits import Budget

if TYPE_CHECKING:
    from soma_action.rules.shell.grammar import Node

_PLAIN = re.compile(r"""[^ \t\n;&|()<>'"\\$`]+""")
_ESCAPES = dict(zip("abefnrtv\\'\"", "\a\b\x1b\f\n\r\t\v\\'\"", strict=True))
_LONGEST_SUM = 2000


class Part:
    """`kind` is text, variable, command, process, array or other. An expansion's `text` is its spelling."""

    __slots__ = ("inner", "is_quoted", "kind", "name", "script", "text")

    def __init__(self, kind: str, text: str = "", is_quoted: bool = False, name: str = "") -> None:
        self.kind, self.text, self.is_quoted, self.name = kind, text, is_quoted, name
        self.inner: list[Word] = []
        self.script: Node | None = None


Word = list[Part]


def unescaped(text: str) -> str:
    """As `$'...'`, `echo -e` and `printf` read backslashes."""

    def meaning(match: re.Match[str]) -> str:
        code = match[1]
        if code[0] in "01234567":
            return chr(int(code, 8))
        return chr(min(int(code[1:], 16), 0x10FFFF)) if code[1:] else _ESCAPES.get(code, match[0])

    return re.sub(r"\\([0-7]{1,3}|x[\da-fA-F]{1,2}|u[\da-fA-F]{1,4}|U[\da-fA-F]{1,8}|.)", meaning, text)


class WordScanner:
    def __init__(self, text: str, budget: Budget) -> None:
        self.text, self.budget, self.at, self.is_broken = text, budget, 0, False
        budget.spend(0, len(text))

    def script(self, is_inner: bool = False) -> Node:
        raise NotImplementedError

    def take(self, *choices: str) -> str:
        if not self.text.startswith(choices, self.at):
            return ""
        found = next(each for each in choices if self.text.startswith(each, self.at))
        self.at += len(found)
        return found

    def match(self, pattern: str) -> str:
        found = re.compile(pattern).match(self.text, self.at)
        self.at = found.end() if found else self.at
        return found[0] if found else ""

    def line(self) -> str:
        end = self.text.find("\n", self.at)
        start, self.at = self.at, len(self.text) if end < 0 else end
        return self.text[start : self.at]

    def word(self) -> Word:
        parts: Word = []
        while self.at < len(self.text):
            self.budget.spend(0.2)
            character, start = self.text[self.at], self.at
            if plain := _PLAIN.match(self.text, start):
                self.at = plain.end()
                parts.append(Part("text", plain[0]))
            elif character in "'\"\\$`":
                parts += self._special()
            elif opener := self.take("<(", ">("):
                parts.append(part := Part("process", "/dev/fd/63", name=opener))
                part.script = self.script(is_inner=True)
            elif character == "(" and parts and self.text[start - 1] in "=?*+@!":
                self.at += 1
                parts.append(part := Part("array" if self.text[start - 1] == "=" else "other"))
                part.inner = self.words_until(")")
                part.text = self.text[start : self.at]
            else:
                break
        return parts

    def words_until(self, closer: str) -> list[Word]:
        """Words that are data, so that operators between them mean nothing."""
        words: list[Word] = []
        depth = 0
        with self.budget:
            while self.at < len(self.text):
                self.budget.spend(0.2)
                character = self.text[self.at]
                if (closer != ")" or not depth) and self.take(closer):
                    return words
                if character == "#":
                    self.line()
                elif word := self.word():
                    words.append(word)
                else:
                    depth += (character == "(") - (character == ")")
                    self.at += character != "\\"
        self.is_broken = True
        return words

    def _special(self) -> Word:
        if self.take("'"):
            return [Part("text", self._closed("[^']*", "'"), True)]
        if self.take("$'"):
            return [Part("text", unescaped(self._closed(r"(?s)(?:[^'\\]|\\.)*+", "'")), True)]
        if self.take('"', '$"'):
            return self.quoted('"')
        if self.take("\\"):
            self.at = min((start := self.at) + 1, len(self.text))
            return [] if self.text[start : self.at] == "\n" else [Part("text", self.text[start : self.at], True)]
        return [self._expansion(is_quoted=False)]

    def _closed(self, pattern: str, closer: str) -> str:
        found = self.match(pattern)
        self.is_broken |= not self.take(closer)
        return found

    def quoted(self, closer: str = "") -> Word:
        """The inside of double quotes or, with no closer, of a here-document."""
        parts = [Part("text", "", True)]
        while self.at < len(self.text):
            if closer and self.take(closer):
                return parts
            if text := self.match(rf"(?s)(?:[^\\$`{closer}]+|\\.?|\$(?![\w({{@*]))++"):
                text = re.sub(rf"\\(?:\n|([\\$`{closer}]))", r"\1", text) if "\\" in text else text
                parts.append(Part("text", text, True))
            else:
                parts.append(self._expansion(is_quoted=True))
        self.is_broken |= bool(closer)
        return parts

    def _expansion(self, is_quoted: bool) -> Part:
        self.budget.spend(0.2)
        start, part = self.at, Part("command", "", is_quoted)
        if self.take("`"):
            text = re.sub(r"\\([\\$`])", r"\1", self._closed(r"(?s)(?:[^`\\]|\\.)*+", "`"))
            # Bash parses this text only when it gets there, so a fault in it spoils nothing else.
            part.script = type(self)(text, self.budget).script()
        elif self.take("$") and (inner := self.arithmetic()):
            part.kind, part.inner = "other", [inner]
        elif self.take("("):
            part.script = self.script(is_inner=True)
        elif self.take("{"):
            part.name = self.match(r"\w+|[@*]")
            self.take("[@]", "[*]")
            is_plain = self.take(":-", ":=", "-", "=") or self.text.startswith("}", self.at)
            part.kind, part.inner = "variable" if is_plain else "other", [self._braced(is_quoted)]
        else:
            part.name = self.match(r"[A-Za-z_]\w*|[\d@*?$#!]")
            part.kind = "variable" if part.name else "text"
        part.text = self.text[start : self.at]
        return part

    def _braced(self, is_quoted: bool) -> Word:
        parts: Word = []
        with self.budget:
            while self.at < len(self.text) and self.text[self.at] != "}":
                self.budget.spend(0.2)
                text = self.match(r"""[^}'"\\$`]+""") or (self.match(r"'(?![^'}]*')") if is_quoted else "")
                parts += [Part("text", text)] if text else self._special()
        self.is_broken |= not self.take("}")
        return parts

    def arithmetic(self) -> Word:
        """Take `((...))`, unless its brackets show it to be two subshells."""
        if not self.text.startswith("((", self.at):
            return []
        depth, ahead = 0, self.text[self.at + 2 : self.at + _LONGEST_SUM]
        for bracket in re.finditer(r"[()]", ahead):
            self.budget.spend(0.05)
            depth += 1 if bracket[0] == "(" else -1
            if depth < 0:
                if not ahead.startswith("))", bracket.start()):
                    break
                self.at += bracket.start() + 4
                return self.expanded(ahead[: bracket.start()])
        return []

    def expanded(self, text: str) -> Word:
        with self.budget:
            return type(self)(text, self.budget).quoted()
