"""Loaded by every interpreter that inherits our PYTHONPATH, of whatever version, before its program starts."""

import os
import sys


def _load_the_hidden_one():  # type: ignore[no-untyped-def]
    """This module hides any that the environment has."""
    from importlib.machinery import PathFinder

    here = os.path.dirname(__file__)
    spec = PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if entry != here])
    if spec:
        spec.loader.exec_module(sys.modules[__name__])  # type: ignore[union-attr]


if sys.version_info >= (3, 9):  # noqa: UP036
    if "SOMA_RUN" in os.environ:
        __import__("_soma_probe.descendant").descendant.attach()
    _load_the_hidden_one()  # type: ignore[no-untyped-call]
