"""Put one view to the model, in a conversation of its own."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from soma_action.analysis.binding import digest
from soma_action.analysts.exchange import Role, answer_schema, instructions
from soma_action.analysts.models import failures
from soma_action.analysts.models.setup import Setup

# A server that ignores the schema often gives the JSON in a code block.
_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL)


def input_digest(setup: Setup, role: Role, text: str) -> str:
    return digest(setup.api, setup.url, setup.model, instructions(role), repr(answer_schema(role)), text)


def ask(setup: Setup, role: Role, text: str) -> bytes:
    """Return the reply's text, or raise ModelFailure."""
    try:
        with _without_sdk_variables():
            if setup.api == "anthropic":
                from soma_action.analysts.models.anthropic_api import complete
            else:
                from soma_action.analysts.models.openai_api import complete
            reply = complete(setup, instructions(role), text, answer_schema(role)).strip()
    except failures.ModelFailure:
        raise
    except ImportError as error:
        problem = f"The package `{setup.api}` is not installed."
        raise failures.ModelFailure(problem, "Install Soma with its extra `models`.", str(error)) from None
    except msgspec.DecodeError, UnicodeDecodeError, RecursionError:
        raise failures.foreign() from None
    except Exception as error:  # the SDKs do not wrap what breaks while the body is read
        is_slow = type(error).__name__ == "ReadTimeout"
        raise (failures.too_slow() if is_slow else failures.unreachable(error)) from None
    return (fenced[1] if (fenced := _FENCED.fullmatch(reply)) else reply).encode()


@contextmanager
def _without_sdk_variables() -> Iterator[None]:
    """Whatever they are passed, both SDKs add headers, accounts and logging from variables of their own."""
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith(("OPENAI_", "ANTHROPIC_"))}
    try:
        yield
    finally:
        os.environ.update(hidden)
