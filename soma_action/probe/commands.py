"""Guess from a command line which files a program will change, since no audit hook sees inside it."""

from __future__ import annotations

_EFFECTS = {"rm": "removes", "rmdir": "removes", "mv": "writes", "tee": "writes", "truncate": "writes"}
_MOST_WORDS = 200


def files_named(line: str) -> list[tuple[str, str]]:
    """Return the words that could name a file, each with what the command is sure to do to it, if anything."""
    for sign in ";&|()\n":
        line = line.replace(sign, " ; ")
    named: list[tuple[str, str]] = []
    program = previous = ""
    for word in [each.strip("'\"") for each in line.replace(">", " > ").split()][:_MOST_WORDS]:
        if word == ";" or (word == "-c" and program.endswith("sh")):
            program = ""
        elif not program and previous != ">":
            program = word.rpartition("/")[2]
        elif word and word != ">" and not word.startswith("-"):
            named.append((word, "writes" if previous == ">" else _EFFECTS.get(program, "")))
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
