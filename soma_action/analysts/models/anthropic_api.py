"""One call to Anthropic's Messages API."""

from typing import Any

import anthropic
import msgspec
from msgspec import Struct

from soma_action.analysts.models import failures, limits
from soma_action.analysts.models.setup import Setup

_BAD_ENDS = {
    "max_tokens": failures.cut_off,
    "model_context_window_exceeded": failures.overflowed,
    "refusal": failures.refused,
}


class _Block(Struct):
    type: str
    text: str = ""


class _Reply(Struct):
    content: list[_Block]
    stop_reason: str | None = None


def complete(setup: Setup, instructions: str, text: str, schema: dict[str, Any]) -> str:
    client = anthropic.Anthropic(
        api_key=setup.key or limits.NO_KEY,
        base_url=setup.url,
        timeout=limits.SECONDS,
        max_retries=limits.RETRIES,
        http_client=anthropic.DefaultHttpxClient(follow_redirects=False, trust_env=False),
    )
    call = client.messages.with_streaming_response.create(
        model=setup.model,
        system=instructions,
        messages=[{"role": "user", "content": text}],
        output_config={"format": {"type": "json_schema", "schema": schema}},
        max_tokens=limits.REPLY_TOKENS,
    )
    try:
        with client, call as response:
            reply = msgspec.json.decode(limits.body_of(response.iter_bytes()), type=_Reply)
    except anthropic.APIStatusError as error:
        raise failures.rejected(error.status_code, error.message) from None
    except anthropic.APITimeoutError:
        raise failures.too_slow() from None
    if failure := _BAD_ENDS.get(reply.stop_reason or ""):
        raise failure()
    return "".join(block.text for block in reply.content if block.type == "text")
