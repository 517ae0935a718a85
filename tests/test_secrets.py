"""No spelling of a secret survives redaction, and nothing else is lost."""

import base64
from urllib.parse import quote

from hypothesis import given
from hypothesis import strategies as st

from soma_action.analysis.secrets import MASK, Redactor

secrets = st.text("ABCDEFGHJK0123456789/+", min_size=16, max_size=60)
prose = st.text("xyz .\n", max_size=20)


@given(secrets, prose, prose)
def test_a_secret_is_masked_however_it_is_spelt(secret, before, after):
    redact = Redactor({"DEPLOY_TOKEN": secret}).text
    assert redact(before + secret + after) == before + MASK + after
    for spelling in (quote(secret, safe=""), base64.b64encode(f"me:{secret}".encode()).decode(), secret[:12] + "..."):
        assert MASK in redact(spelling) and spelling not in redact(spelling)


@given(secrets, prose)
def test_other_text_is_kept(secret, text):
    assert Redactor({"DEPLOY_TOKEN": secret, "EDITOR": text}).text(text) == text
