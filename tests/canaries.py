"""Secrets that are planted in a job, to see that they come out nowhere."""

import base64

from tests.checkouts import TOKEN

# It shares no run of ten characters with the token, or it would be withheld as a piece of that.
SECRET = "a-services-canary_b81e5d09c4a7f236"


def assert_no_canary(*texts):
    header = base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
    pieces = [TOKEN[:14], TOKEN[-12:], SECRET[:14], SECRET[-12:], header[24:48]]
    assert [piece for piece in pieces if piece in "\n".join(texts)] == []
