"""Reading what a plan commits to, from prose as people and templates write it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from soma_action.analysts.obligations import Obligations, obligations_of
from soma_action.analysts.statements import LINKED_ISSUE

EVERYTHING = "Fix the crash in `total`. Add `fee` to `cart.py`. No behaviour change. It holds at most 30 items."


@pytest.mark.parametrize(
    ("plan", "is_fix"),
    [
        ("fix(cart): keep the order", True),
        ("[Bug] Keep the order", True),
        ("\N{BUG} cart: Fixed the order (#12)", True),
        ("Fix #180 - exception on empty data", True),
        ("Merge pull request #3 from a/b\n\nFix the order", True),
        ("Keep the order\n\n## Summary\n\nThis PR fixes a crash on empty carts.", True),
        ("Keep the order\n\n- [x] Bug fix (non-breaking change which fixes an issue)\n- [ ] Feature", True),
        ("Keep the order\n\n- [ ] Bug fix\n- [x] Feature", False),
        ("Add coupons\n\nFixes #12", False),
        ("Fix #59: Implement a command line", False),
        ("feat: coupons\n\n* fix a crash in the new code", False),
        ("Add coupons\n\n* fix review comments\n* fix it", False),
        ("fix: merge carts on login, with tests", True),
        ("PROJ-12 Fix crash when a comment is empty and add a test", True),
        ("## Fix the rounding bug", True),
        ("Carts\n\n## Motivation and Context\n\nBefore:\nit broke.\n\nThis fixes a crash.", True),
        ("Resolve relative paths against the root", False),
        ("Carts\n\n- [x] Bug fix or feature has tests", False),
        ("Coupons\n\nFixes #12 (`coupon` support)", False),
        ("Merge branch 'stable'\n\nfix a crash", False),
        ("fix(docs): the cart", False),
        ("Fix failing tests", False),
        ("Fix randomly failing test", False),
        ("key rotation: fix the order of the keys", True),
        ("Fix typo", False),
        ("Fix quadratic time in the parser", False),
        ("fix: mem leak in the cache", False),
        ("Fix the exponential backoff", True),
        ("Add coupons (#7)\n\n* Add them\n\n* Fix a crash in `total`", False),
        ("Merge pull request #3 from a/b\n\nAdd coupons\n\nFix a crash in `total`", False),
        ("fix: mypy errors", False),
        ("Avoid IndexError on truncated input", True),
        ("Stop misusing SystemError", False),
        ("fix: avoid a DeprecationWarning", False),
        ("Keep the order\n\n`merge` no longer crashes on `None`.", True),
        ("Keep the order\n\nAdds a regression test.", True),
        ("Use it\n\nThis fixes the bug where it is lost if it is empty.", True),
        ("Tidy\n\nThe regression tests pass.", False),
        ("Tidy\n\nNo behaviour change. Adds a regression test.", False),
        ("Fixture for carts", False),
        ("Stop dropping a leading zero", True),
        ("Stop using the old rate", False),
        ("Avoid duplicating the fee logic", False),
        ("Name the flat fee properly", False),
        ("cart: Handle `None` correctly", True),
        ("Handle empty carts\n\nThey raised an `IndexError`.", True),
        ("Handle empty carts\n\nThey are new.", False),
        ("Skip the fee\n\nFixes carts of gifts being charged twice.", True),
        ("Fix import sorting", False),
        ("Fixes and tidying", False),
        ("Fixes #8 - Removed the coupon field", False),
        ("Fix a typecheck failure", False),
        ("Avoid double assignment", False),
        ("Avoid double charging", True),
        ("Fix a deprecation warning\n\nFix the `maxsplit` argument.", False),
        ('Revert "Fix the order"', False),
    ],
)
def test_a_fix_is_claimed_plainly_or_not_at_all(plan, is_fix):
    assert bool(obligations_of(plan).fix) == is_fix


@pytest.mark.parametrize(
    ("words", "platforms"),
    [
        ("Unlinking an open file is an error on Windows.", ("Windows",)),
        ("It raises on Python 3.9, and on Python >= 3.12.", ("3.9", "3.12+")),
        ("It raises on Python versions below 3.5.", ("3.5",)),
        ("Tested on macOS. Some Windows editors write such files.", ()),
    ],
)
def test_a_fault_may_belong_to_a_platform(words, platforms):
    assert obligations_of(f"Fix the crash\n\n{words}").platforms == platforms


@pytest.mark.parametrize(
    ("title", "releases"),
    [
        ("Fix the order of ranks on SQLite before 3.30", ("SQLite before 3.30",)),
        ("Fix a crash with Flask 3.0", ("Flask 3.0",)),
        ("Fix the import with older versions of lxml", ("older versions of lxml",)),
        ("Fix a crash with Python 3.9", ("3.9",)),
        ("Fix dotted keys in TOML 1.1", ()),
        ("Fix rounding of prices < 0.5", ()),
        ("Fix sorting with older entries", ()),
    ],
)
def test_a_fault_may_belong_to_a_release_of_other_software(title, releases):
    assert obligations_of(title).platforms == releases


@pytest.mark.parametrize(
    ("words", "is_claimed"),
    [
        ("No functional changes.", True),
        ("Tidy `total` with no change in behavior.", True),
        ("This does not alter existing behaviour.", True),
        ("Behaviour is unchanged for existing callers.", True),
        ("A pure refactor.", True),
        ("No API or behaviour changes.", True),
        ("Faster, but behaviour is unchanged.", True),
        ("It preserves existing behaviour.", True),
        ("It keeps the behaviour of `fee`.", False),
        ("- [x] Refactoring (no functional changes)", True),
        ("- [ ] Refactoring (no functional changes)", False),
        ("No behaviour change except for the message.", False),
        ("Behaviour does not change.", True),
        ("This will not change behaviour.", True),
        ("No behaviour change in the CLI.", False),
        ("This isn't a pure refactor. Names are now NFC.", False),
        ("The default behaviour is unchanged.", False),
        ("`fee` behaves as before.", False),
        ("This is not a pure refactor.", False),
        ("Is there no behaviour change?", False),
    ],
)
def test_no_change_must_be_said_of_the_whole_change(words, is_claimed):
    assert bool(obligations_of(f"Tidy up\n\n{words}").no_change) == is_claimed


def test_a_refactor_title_implies_no_change_unless_it_says_that_it_breaks():
    assert [obligations_of(f"refactor{mark}: split it").is_only_a_refactoring for mark in ("", "!")] == [True, False]
    assert not obligations_of("refactor: split the parser, and support tables").no_change


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("- Add `fee` to `shop/cart.py`.", ["add fee", "edit shop/cart.py"]),
        ("This PR adds a new `Cart.fee()` method and `tax`.", ["add fee", "add tax"]),
        ("Removed old_fee and added `--dry-run`.", ["remove old_fee", "add dry-run"]),
        ("Update the changelog and README.md", ["edit changelog", "edit README.md"]),
        ("Tidy\n\nThe same change is made to fee in shop/pay.py.", ["edit shop/pay.py"]),
        ("Added regression tests for it.", ["add tests"]),
        ("* Add `fee`\n* Rename `fee` to `charge`", []),
        ("A new `fee()` helper is added. Added an entry to NEWS.md.", ["add fee", "edit NEWS.md"]),
        ("`fee` is removed when it is zero.", []),
        ("Both `a.py` and `b.py` are updated to use it.", ["edit a.py", "edit b.py"]),
        ("The unused `fee()` helper was removed.", ["remove fee"]),
        ("`fee()` was removed in 2.0.", []),
        ("- `shop/pay.py`: handle refunds\n- `tests/test_pay.py`: 12 passed", ["edit shop/pay.py"]),
        ("Apply the same fix to `pay.py`. The tax (`tax.py`) gets the same fix.", ["edit pay.py", "edit tax.py"]),
        ("Update the flat rate in `pay.py`.", ["edit pay.py"]),
        ("Remove the workaround for errors in `pay.py`. Remove the rate used in `tax.py`.", []),
        ("It is now documented in README.md. The rest is documented in NEWS.md.", ["edit README.md"]),
        ("`tip()` gets the same empty-list guard. `tax()` gets the same result.", ["edit tip"]),
        ("Track ids, and add the same guard to the rates in pay.py.", ["edit pay.py"]),
        ("Add `Path` support", []),
        ("Also expose the keys as a `lost` attribute on the error.", ["add lost"]),
        ("- [x] Added tests for it", []),
        ("Add `fee` in a follow-up.", []),
        ("## Next steps\n\n- Add `fee`\n\n### More\n\n- Add `tax`\n\n## Changes\n\n- Add `tip`", ["add tip"]),
        ("## Testing\n\n1. Create `demo.py`", []),
        ("Follow-ups\n----------\n\n- Add `fee`", []),
        ("These are all things that are left for a later pull request:\n\n- Add `fee`\n- Add `tax`", []),
        ("- [ ] More\n  - Add `fee`\n- Add `tip`\n\nNext: add `tax`", ["add tip"]),
        ("Users can now add `fee` themselves.", []),
    ],
)
def test_a_name_counts_as_the_object_of_a_deed(words, named):
    assert [f"{each.deed} {each.name}" for each in obligations_of(f"Carts\n\n{words}").named] == named


@pytest.mark.parametrize(
    ("words", "altered"),
    [
        ("`Cart.total()` and `tip` now round down.", ["Cart.total", ".tip"]),
        ("Make `tip` in shop/pay.py skip gifts, and add a note.", [".tip"]),
        ("Add rates, list them as constants in `pay.py`, and show one in README.md.", [".pay.py", ".README.md"]),
        ("The lookup in pay.py now uses it. tax.py is adjusted. See the rates in fee.py.", [".pay.py", ".tax.py"]),
        ("Add a test of the rates in pay.py. Use the rates from tax.py.", []),
        ("Reject empty lists in `tip` too.", [".tip"]),
        ("Add the same check to `big_cart.__init__`.", ["big_cart.__init__"]),
        ("`tip` had that gap, so it now checks too. Remove the old check from pay.py.", [".tip", ".pay.py"]),
        ("Use the helper in `a.py`. Keep `b.py` untouched. `c.py` is now imported. Ignore `d.py` in coverage.", []),
        ("`fee` also takes a total. Keep the validation in `fee`.", []),
        ("Reject empty lists, as in `tip`.", []),
        ("`tip` is now unused. `tip` can now be removed. Fix `KeyError` for gifts.", []),
    ],
)
def test_what_is_said_to_behave_differently(words, altered):
    assert [f"{each.owner}.{each.name}" for each in obligations_of(f"Carts\n\n{words}").altered] == altered


@pytest.mark.parametrize(("gap", "is_of_all"), [("\n", True), ("\n\n", False)])
def test_what_follows_an_edited_log_is_said_of_the_whole_change(gap, is_of_all):
    owed = obligations_of(f"Tidy (#7)\n\n* Split it{gap}* Rename it\n\nNo behaviour change. At most 30 fit.")
    assert (bool(owed.no_change), [each.value for each in owed.limits]) == (is_of_all, [30])


def test_only_the_last_commit_of_a_squashed_branch_cannot_have_been_undone():
    owed = obligations_of("Add `tip` (#7)\n\n* Add `fee`\n\nNo behaviour change.\n\n* Add `tax`, and remove `rate`")
    assert ([each.name for each in owed.named], owed.no_change) == (["tip", "tax"], None)


@pytest.mark.parametrize(
    ("words", "values"),
    [
        ("A cart holds at most 30 items, and no fewer than two.", [30, 2]),
        ("At most sixty-four characters, and up to two hundred names.", [64, 200]),
        ("It keeps the last 100 entries, and gives up after 5 attempts.", [100, 5]),
        ("Cap the boundary's length at 1,024 bytes", [1024]),
        ("Raise the threshold of `is_long` from 600 to 900 seconds.", [900]),
        ("Orders of 50 or more ship free; there is a 2.5 kg limit.", [50, 2.5]),
        ("Tidy\n\nA follow-up will limit it to 10. At least 1 item. Up to 3x faster. See #30.", []),
    ],
)
def test_a_limit_is_a_number_beside_a_bound(words, values):
    assert [each.value for each in obligations_of(words).limits] == values


@pytest.mark.parametrize(
    "frame",
    [
        "<!-- {} -->",
        "```\n{}\n```",
        "> {}",
        "- [ ] {}",
        "<details>\n\n{}\n</details>",
        "**Follow-ups**\n\n{}",
        LINKED_ISSUE + "A\n\n{}",
    ],
)
def test_what_the_author_does_not_say_is_no_claim(frame):
    assert obligations_of(f"Carts\n\n{frame.format(EVERYTHING)}") == Obligations() != obligations_of(EVERYTHING)


@given(
    st.lists(st.sampled_from([*EVERYTHING.split(), "\n", "\n\n", "# ", "- [x] ", "```", "`", "<!--", "(", "9" * 400]))
)
def test_any_text_is_read_the_same_however_it_was_saved(words):
    plan = " ".join(words)
    assert obligations_of("\N{BOM}" + plan.replace("\n", "\r\n")) == obligations_of(plan)
