"""Guess from a command line which files a program will change, since no audit hook sees inside it."""

from __future__ import annotations

_CHANGE_THEIR_ARGUMENTS = {"rm", "rmdir", "mv", "tee", "truncate"}
_MOST_WORDS = 200


def files_named(line: str) -> list[tuple[str, bool]]:
    """Return the words that could name a file, each with whether the command is sure to change it."""
    for sign in ";&|()\n":
        line = line.replace(sign, " ; ")
    named: list[tuple[str, bool]] = []
    program = previous = ""
    for word in [each.strip("'\"") for each in line.replace(">", " > ").split()][:_MOST_WORDS]:
        if word == ";" or (word == "-c" and program.endswith("sh")):
            program = ""
        elif not program and previous != ">":
            program = word.rpartition("/")[2]
        elif word and word != ">" and not word.startswith("-"):
            named.append((word, previous == ">" or program in _CHANGE_THEIR_ARGUMENTS))
        previous = word
    return named


def shuts_us_out(words: list[str]) -> bool:
    """Tell an interpreter's options that keep `sitecustomize` or PYTHONPATH from it."""
    for word in words[1:]:
        if not word.startswith("-") or word in ("-c", "-m"):
            break
        if word[1:].isalpha() and word[1] not in "WX" and set(word) & set("IES"):
            return True
    return False
