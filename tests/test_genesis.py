"""Genesis proposes a rule of each kind that holds today, and fires when it is broken."""

import shutil

import pytest

from soma_action.app.genesis import genesis
from soma_action.app.rule_files import write_cell
from soma_action.model.errors import UserError
from soma_action.rules.evaluation import evaluate
from soma_action.rules.examples import faults_of
from soma_action.rules.genesis.selection import holds_today
from soma_action.rules.store import store_of
from soma_action.system.repository import read_change, work_tree
from tests.repos import commit, git, write


def functions(name, count=8):
    return "".join(f"def {name}_{n}(a):\n    if a:\n        return {n}\n" for n in range(count))


USER = "from shop import money\nfrom shop.settings import MAX_ITEMS, RETRY_LIMIT, SHOP_URL\ndef {}(): pass\n"
SHOP = {
    "CHANGELOG.md": "# Changes\n",
    "shop/__init__.py": "from .cart import add\nfrom .orders import Order, Status\nfrom .web import page\n"
    "from .mail import send\n",
    "shop/money.py": functions("round"),
    "shop/settings.py": "import os\nMAX_ITEMS = 40\nRETRY_LIMIT = 3\nSHOP_URL = 'https://shop.example'\n"
    + "".join(f"{name} = os.getenv('{name}')\n" for name in "ABC"),
    "shop/cart.py": USER.format("add"),
    "shop/web.py": USER.format("page"),
    "shop/mail.py": USER.format("send"),
    "shop/orders.py": """
        import enum
        class Status(enum.Enum):
            NEW = 1
            PAID = 2
            SENT = 3
        class Order:
            def __init__(self): self.status = Status.NEW
            def pay(self): self.status = Status.PAID
            def ship(self): self.status = Status.SENT
    """,
    "shop/door.py": "from . import money\ndef go(a):\n"
    "    a.state = 'open'\n    a.state = 'shut'\n    a.state = 'locked'\n",
    "shop/export.py": functions("dump"),
    "shop/_a.py": "",
    "shop/_b.py": "",
    "tests/test_shop.py": "from shop import add, page, send, Order, door\n",
    **{f"examples/{name}.py": "import shop\n" for name in "abc"},
}
PLANTED = {
    "layer-shop-money": {"shop/money.py": "from . import cart\n"},
    "api-shop": {"shop/__init__.py": "from .cart import add\n"},
    "api-shop-examples": {"examples/a.py": "from shop._a import x\n"},
    "constants-shop-settings": {"shop/web.py": "home = 'https://shop.example'\n"},
    "environment-shop": {"shop/web.py": "import os\nkey = os.environ['KEY']\n"},
    "transitions-shop-orders-status": {"shop/web.py": "order.status = Status.PAID\n"},
    "states-shop-door-state": {"shop/door.py": "a.state = 'opne'\n"},
    "untested-shop": {"shop/export.py": functions("load")},
    "together-api-schema-json": {"api/schema.json": "changed alone"},
}


def started(folder, files):
    folder.mkdir(exist_ok=True)
    git(folder, "init", "--quiet", "--initial-branch=main")
    commit(folder, files)
    return folder


def with_history(repo):
    for n in range(6):
        commit(repo, {"api/schema.json": str(n), "client/types.ts": f"// {n}"})
    for n in range(3):
        commit(repo, {"client/types.ts": f"// alone {n}"})
    for n in range(9):
        commit(repo, {"notes.txt": str(n)})
    return repo


def run(repo, write=False, commits=100):
    return genesis(repo, write=write, commits=commits, progress=lambda _: None)


def cells_in(repo):
    return store_of(work_tree(repo)).whole()


@pytest.fixture(scope="module")
def ruled(tmp_path_factory):
    repo = with_history(started(tmp_path_factory.mktemp("shop"), SHOP))
    run(repo, write=True)
    commit(repo, {})
    return repo


def test_each_rule_is_whole_and_passes_its_examples_and_the_head(ruled):
    cells, tree = cells_in(ruled), work_tree(ruled)
    assert cells.keys() == PLANTED.keys()
    for cell in cells.values():
        assert all([cell.hypothesis, cell.falsification, cell.created, cell.examples.fires, cell.examples.quiet])
        assert (cell.enforcement, list(faults_of(cell, tree.paths))) == ("advisory", [])
        assert holds_today(cell, tree) and "Backtest on 18 commits" in cell.body


@pytest.mark.parametrize("rule", PLANTED)
def test_a_planted_violation_fires_its_rule_alone(ruled, tmp_path, rule):
    repo = shutil.copytree(ruled, tmp_path / "repo")
    write(repo, PLANTED[rule])
    results = evaluate(cells_in(repo).values(), read_change(repo, "main"))
    assert [each.cell.id for each in results if each.violations] == [rule]


def test_a_rule_that_is_there_by_id_or_by_check_is_left_alone(ruled, tmp_path):
    repo = shutil.copytree(ruled, tmp_path / "repo")
    folder = repo / ".soma/cells/plasmodesmata"
    (folder / "mine.md").write_text((folder / "api-shop.md").read_text().replace("id: api-shop", "id: mine"))
    (folder / "api-shop.md").unlink()
    (folder / "layer-shop-money.md").write_text("---\nhypothesis: Rewritten.\n---\n")
    commit(repo, {})
    said = run(repo, write=True)
    assert "api-shop: .soma/cells/plasmodesmata/mine.md" in said and "No new rule" in said
    assert git(repo, "status", "--porcelain") == ""


def test_a_noisy_rule_is_dropped_and_nothing_is_written_unasked(tmp_path):
    repo = started(tmp_path, SHOP)
    for n in range(3):
        commit(repo, {"shop/__init__.py": f"{SHOP['shop/__init__.py']}# {n}\n"})
    said = run(repo)
    assert "Dropped 1 noisy rule\n  api-shop: would have fired on 3 of 3 commits" in said
    assert "layer-shop-money" in said and not (repo / ".soma").exists()


def test_a_rule_that_today_breaks_is_not_proposed(tmp_path):
    said = run(
        started(tmp_path, SHOP | PLANTED["api-shop-examples"] | {"shop/money.py": "from . import cart, web, mail"})
    )
    assert "api-shop\n" in said and "api-shop-examples" not in said and "layer-" not in said


def test_states_with_string_values_are_named_by_their_members(tmp_path):
    orders = SHOP["shop/orders.py"].replace("1", "'new'").replace("2", "'paid'").replace("3", "'sent'")
    repo = started(tmp_path, SHOP | {"shop/orders.py": orders})
    run(repo, write=True)
    write(repo, {"shop/web.py": "done = order.status == 'paid'\n"})
    (result,) = evaluate([cells_in(repo)["states-shop-orders-status"]], read_change(repo, "main"))
    assert [(each.path, each.line) for each in result.violations] == [("shop/web.py", 1)]


def test_co_change_needs_no_python_but_does_need_history(tmp_path):
    repo = with_history(started(tmp_path / "full", {"README.md": "Hello"}))
    assert "together-api-schema-json" in run(repo) and "together-client" not in run(repo)
    git(tmp_path, "clone", "--quiet", "--depth=3", repo.as_uri(), "shallow")
    said = run(tmp_path / "shallow")
    assert "Backtested on 2 commits. This clone is shallow" in said and "No rule to propose" in said


def test_a_repository_with_no_commit_is_read_as_it_stands(tmp_path):
    git(tmp_path, "init", "--quiet")
    write(tmp_path, SHOP | {"shop/broken.py": b"def (\xff"})
    said = run(tmp_path)
    assert "layer-shop-money" in said and "There is no history to backtest on" in said
    with pytest.raises(UserError, match="-1 commits"):
        run(tmp_path, commits=-1)


def test_the_writer_replaces_nothing_and_follows_no_link(tmp_path):
    file = write_cell(tmp_path, "a", "walls", "first")
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / ".soma/cells/linked").symlink_to(tmp_path / "elsewhere")
    for cell_id, folder, cause in [("a", "walls", "already"), ("a", "linked", "is a link"), ("a", "..", "cannot name")]:
        with pytest.raises(UserError, match=cause):
            write_cell(tmp_path, cell_id, folder, "second")
    assert (file.read_text(), list((tmp_path / "elsewhere").iterdir())) == ("first", [])
