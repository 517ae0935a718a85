"""How long a call may take, and how much it may bring back."""

import time
from collections.abc import Iterable

from soma_action.analysts.exchange import MOST_BYTES
from soma_action.analysts.models import failures

SECONDS = 120.0
RETRIES = 1
REPLY_TOKENS = 8192
"""A reasoning model's thoughts count towards these."""
NO_KEY = "none"
"""For a server that needs none. Given nothing, an SDK goes looking for one."""


def body_of(chunks: Iterable[bytes]) -> bytes:
    """An SDK's timeout is for one read, so a server that trickles would never meet it."""
    body, deadline = bytearray(), time.monotonic() + SECONDS
    for chunk in chunks:
        body += chunk
        if len(body) > MOST_BYTES:
            raise failures.cut_off()
        if time.monotonic() > deadline:
            raise failures.too_slow()
    return bytes(body)
