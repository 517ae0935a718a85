"""One call to an OpenAI-compatible server."""

from typing import Annotated, Any

import msgspec
import openai
from msgspec import Meta, Struct

from soma_action.analysts.models import failures, limits
from soma_action.analysts.models.setup import Setup


class _Message(Struct):
    content: str | None = None
    refusal: str | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


class _Reply(Struct):
    choices: Annotated[list[_Choice], Meta(min_length=1)]


def complete(setup: Setup, instructions: str, text: str, schema: dict[str, Any]) -> str:
    client = openai.OpenAI(
        api_key=setup.key or limits.NO_KEY,
        base_url=setup.url,
        timeout=limits.SECONDS,
        max_retries=limits.RETRIES,
        http_client=openai.DefaultHttpxClient(follow_redirects=False, trust_env=False),
    )
    call = client.chat.completions.with_streaming_response.create(
        model=setup.model,
        messages=[{"role": "system", "content": instructions}, {"role": "user", "content": text}],
        response_format={"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": schema}},
        max_completion_tokens=limits.REPLY_TOKENS,
    )
    try:
        with client, call as response:
            choice = msgspec.json.decode(limits.body_of(response.iter_bytes()), type=_Reply).choices[0]
    except openai.APIStatusError as error:
        raise failures.rejected(error.status_code, error.message) from None
    except openai.APITimeoutError:
        raise failures.too_slow() from None
    if choice.message.refusal or choice.finish_reason == "content_filter":
        raise failures.refused()
    if choice.finish_reason == "length":
        raise failures.cut_off()
    return choice.message.content or ""
