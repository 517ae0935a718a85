"""Save/load pairs. In each table, `«old¦new»` is text that differs between the base and the head."""

import re
from pathlib import Path

import pytest

from soma_action.analysis.change import Change, FileChange
from soma_action.analysis.snapshot import Snapshot
from soma_action.analysis.source import Source
from soma_action.model.settings import Settings
from soma_action.verifiers.job import Job
from soma_action.verifiers.persistence import verify

IMPORTS = (
    "import attrs, json, threading, time\n"
    "from dataclasses import asdict, dataclass, field, fields\nfrom typing import NamedTuple\n"
)


def change_of(files):
    """A file whose text is empty on one side is absent there."""
    files = {"p/__init__.py": "\n"} | (files if isinstance(files, dict) else {"p/m.py": IMPORTS + files})
    sides = [
        {path: re.sub("«(.*?)¦(.*?)»", n, text, flags=re.S) for path, text in files.items()} for n in (r"\1", r"\2")
    ]
    old, new = ({path: Source(path, text.encode()) for path, text in side.items() if text} for side in sides)
    changed = [path for path in files if sides[0][path] != sides[1][path]]
    return Change(
        base_commit="a" * 40,
        head_commit="b" * 40,
        base=Snapshot(frozenset(old), old.__getitem__),
        head=Snapshot(frozenset(new), new.__getitem__),
        files=tuple(FileChange(path if path in old else None, path if path in new else None) for path in changed),
    )


def check(files):
    change = files if isinstance(files, Change) else change_of(files)
    return verify(Job(root=Path(), change=change, settings=Settings())).findings


OLD = "class Jar:\n def __init__(self, a, b=0):\n  self.a = a\n  self.b = b\n"
JAR = "class Jar:\n def __init__(self, a«¦, b=0»):\n  self.a = a\n«¦  self.b = b\n»"
DATA = "@dataclass\nclass Jar:\n a: int\n«¦ b: int = 0\n»"
SAVE_A = " def to_dict(self): return {'a': self.a}\n"
SAVE = " def to_dict(self): return {'a': self.a«¦, 'b': self.b»}\n"
FROM = " @classmethod\n def from_dict(cls, d):\n  "
LOAD_A = FROM + "return cls(d['a'])\n"
LOAD = FROM + "return cls(d['a']«¦, d.get('b', 0)»)\n"
PAIR = SAVE_A + LOAD_A
TEXT = " def to_string(self): return str(self.a)\n @classmethod\n def from_string(cls, s): return cls(*s.split())\n"
UNREAD, ABSENT, RAISES, LEFT = "`b` is saved", "resets `Jar.b`", "raises an error", "`Jar.b` is neither"


def holding(start, more=""):
    return f"class Jar:\n def __init__(self, a):\n  self.a = a\n«¦  {start}\n{more}»"


@pytest.mark.parametrize(
    "names",
    [
        "to_json/from_json",
        "dump/load",
        "dumps/loads",
        "save/restore",
        "write_x/read_x",
        "serialize/deserialize",
        "encode/decode",
        "export/import_",
        "as_dict/from_dict",
        "toDict/fromDict",
    ],
)
def test_the_names_of_a_pair(names):
    saver, loader = names.split("/")
    (finding,) = check((JAR + SAVE + LOAD_A).replace("to_dict", saver).replace("from_dict", loader))
    assert f"`Jar.{saver}`" in finding.message and f"`Jar.{loader}`" in finding.message


@pytest.mark.parametrize(
    ("code", "words"),
    [
        (JAR + SAVE + LOAD_A, UNREAD),
        (JAR + SAVE_A + LOAD, ABSENT),
        (JAR + PAIR, LEFT),
        (JAR + SAVE + " def from_dict(self, d): self.a = d['a']", UNREAD),
        (DATA + PAIR, LEFT),
        (DATA.replace("dataclass", "attrs.define") + PAIR, LEFT),
        ("class Jar(NamedTuple):\n a: int\n«¦ b: int = 0\n»" + PAIR, LEFT),
        (
            OLD + " def to_dict(self): return {'a': self.a«, 'b': self.b¦»}\n" + FROM + "return cls(d['a'], d['b'])",
            RAISES,
        ),
        (
            OLD + " def to_dict(self): return dict(a=self.a, «b¦c»=self.b)\n" + FROM + "return cls(d['a'], d.get('b'))",
            ABSENT,
        ),
        (OLD + " def to_dict(self): return vars(self)\n" + FROM + "return cls(d['a']«, d['b']¦»)", UNREAD),
        (DATA + " def to_dict(self): return asdict(self)\n" + LOAD_A, UNREAD),
        (DATA + SAVE_A + FROM + "return cls(**d)", LEFT),
        (
            holding("self.b = 0") + " def to_dict(self): return dict(self.__dict__)\n" + FROM + "return cls(**d)",
            "no such",
        ),
        (
            JAR
            + " def to_dict(self):\n  d = {}\n  d.update(a=self.a)\n«¦  if self.b: d['b'] = self.b\n»  return d\n"
            + LOAD_A,
            UNREAD,
        ),
        (JAR + SAVE_A + FROM + "j = cls(d.pop('a'))\n«¦  if 'b' in d: j.b = d['b']\n»  return j", ABSENT),
        (JAR + SAVE + FROM + "«¦b = d['b']; »return cls(d['a'])", UNREAD),
        (
            JAR
            + " F = ('a',)\n def to_dict(self): return {k: getattr(self, k) for k in self.F}\n"
            + FROM
            + "return cls(**{k: d[k] for k in cls.F})",
            LEFT,
        ),
        (
            JAR + " def _all(self): return {'a': self.a«¦, 'b': self.b»}\n"
            " def to_dict(self): return {**self._all(), 'v': 1}\n" + LOAD_A,
            UNREAD,
        ),
        (
            JAR
            + " def to_dict(self): return {'x': {'a': self.a«¦, 'b': self.b»}}\n"
            + FROM
            + "return cls(d['x']['a'])",
            UNREAD,
        ),
        (holding("self.b = 0", " def bump(self): self.b += 1\n") + PAIR, LEFT),
        (holding("self.b = []", " def note(self, x): self.b.append(x)\n") + PAIR, LEFT),
        (holding("self.b = False", " def seal(self): self.b = True\n") + PAIR, LEFT),
        (holding("self.b = 0") + PAIR + "«¦def bump(jar): jar.b += 1»", LEFT),
        (holding("self.b = time.time()") + SAVE + LOAD_A, UNREAD),
        (JAR + " def __getstate__(self): return {'a': self.a}\n def __setstate__(self, s): self.a = s['a']", LEFT),
        (JAR + " def __getstate__(self): return 'x'\n def __setstate__(self, s): self.a = 1 if s == 'x' else 2", LEFT),
        (
            JAR + " def __getstate__(self): return (self.a, 1«¦, self.b»)\n def __setstate__(self, s): self.a, _ = s",
            "3 values",
        ),
        (JAR + " def __reduce__(self): return type(self), (self.a,)", LEFT),
        (JAR + " def dumps(self): return f'{self.a}'\n @classmethod\n def loads(cls, s): return cls(int(s))", LEFT),
        (
            holding("self.b = 0")
            + " def save(self, path):\n  with open(path, 'w') as f: json.dump({'a': self.a«¦, 'b': self.b»}, f)\n"
            " def load(self, path):\n  d = json.loads(path.read_text())\n  self.a = d['a']",
            UNREAD,
        ),
        (
            JAR + SAVE + LOAD_A + " def to_json(self): return json.dumps(self.to_dict())\n @classmethod\n"
            " def from_json(cls, s): return cls.from_dict(json.loads(s))",
            "Jar.from_dict",
        ),
        (JAR + SAVE + LOAD_A + "class Big(Jar): pass", UNREAD),
        ("class Base:\n" + PAIR + JAR.replace("Jar", "Jar(Base)"), LEFT),
        (
            "class Base:\n"
            + PAIR
            + JAR.replace("Jar", "Jar(Base)")
            + " def to_dict(self): return super().to_dict()«¦ | {'b': self.b}»",
            UNREAD,
        ),
        (JAR + "def dump_jar(j): return {'a': j.a}\ndef load_jar(d): return Jar(d['a'])", LEFT),
        (JAR + SAVE + "def jar_from_dict(d): return Jar(d['a'])", UNREAD),
        (
            DATA + "def save(jars, f): json.dump([asdict(j) for j in jars], f)\n"
            "def load(f): return [Jar(d['a']) for d in json.load(f)]",
            UNREAD,
        ),
        (
            JAR + "class Shelf:\n def __init__(self, jars): self.jars = jars\n"
            " def to_dict(self): return {'jars': [{'a': j.a«¦, 'b': j.b»} for j in self.jars]}\n"
            + FROM
            + "return cls([Jar(j['a']) for j in d['jars']])",
            UNREAD,
        ),
        ("«¦" + OLD + " def to_dict(self): return {'a': self.a, 'b': self.b}\n" + LOAD_A + "»", UNREAD),
        (
            "class Jar:\n def __init__(self, a, rest«¦, b=0»):\n  self.a, self.rest = a, rest\n«¦  self.b = b\n»"
            " def to_dict(self): return {'a': self.a, **self.rest}\n"
            + FROM
            + "return cls(d.pop('a'), d«¦, d.pop('b', 0)»)",
            ABSENT,
        ),
        (
            "class Jar:\n def __init__(self, a«¦, hook=len»):\n  self.a = a\n«¦  self.hook = hook\n»"
            " def __getstate__(self): return self.a\n def __setstate__(self, a): self.a = a",
            "`Jar.hook` is neither",
        ),
    ],
)
def test_a_gap_is_reported_once_for_its_class(code, words):
    (finding,) = check(code)
    assert (finding.path, finding.symbol) == ("p/m.py", "p.m.Jar")
    assert words in finding.message


@pytest.mark.parametrize(
    "code",
    [
        JAR + SAVE + LOAD,
        "import enum\nclass E(enum.Enum): X = 1\n" + JAR + SAVE + FROM + "return cls(d['a']«¦, E(d['b'])»)",
        holding("self.b = 0", " def seek(self, n): self.b = n\n")
        + " def write(self, x): self.a.write(x)\n def read(self, n): self.a = self.a[n]",
        OLD + PAIR + "«¦x = 1»",
        OLD.replace("self.b", "self.«b¦c»") + PAIR,
        OLD.replace("Jar", "«Jar¦Pot»") + " def to_dict(self): return vars(self)\n" + LOAD_A,
        OLD + "«¦" + PAIR + "»",
        JAR + SAVE_A,
        DATA + " def to_dict(self): return asdict(self)\n" + FROM + "return cls(**d)",
        DATA
        + " def to_dict(self): return asdict(self)\n"
        + FROM
        + "return cls(**{f.name: d[f.name] for f in fields(cls)})",
        JAR + SAVE + FROM + "return cls(**unknown(d))",
        JAR + SAVE + FROM + "j = cls(d['a'])\n  unknown(j, d)\n  return j",
        JAR + SAVE + FROM + "j = cls(0)\n  for k, v in d.items(): setattr(j, k, v)\n  return j",
        JAR + SAVE + FROM + "b = 0\n  if d.get('b'): b = 1\n  return cls(d['a']«¦, b»)",
        JAR + " def to_dict(self): return {'a': self.a, **unknown(self)}\n" + LOAD,
        JAR + SAVE_A + " @classmethod\n def from_dict(cls, d«¦, b»): return cls(d['a']«¦, b»)",
        JAR + SAVE_A + FROM + "j = cls(d['a'])\n«¦  j.b = 0\n»  return j",
        OLD
        + " def to_dict(self): return {'a': self.a«¦, 'version': 2, 'at': time.time(), 'n': len(self.a)»}\n"
        + LOAD_A,
        OLD + " def to_dict(self): return {'«a¦c»': self.a}\n" + FROM + "return cls(«d['a']¦d.get('c', d.get('a'))»)",
        OLD + " def to_dict(self): return {'«a¦c»': self.a}\n" + FROM + "return cls(«¦d['c'] if 'c' in d else »d['a'])",
        OLD + SAVE_A + FROM + "«¦if d.get('version', 1) > 1: raise ValueError\n  »return cls(d['a'])",
        holding("self.b = len(a)") + SAVE + LOAD_A,
        holding("self.b = 10") + PAIR,
        holding("self.guard = threading.Lock()", " def renew(self, x): self.guard = x\n") + PAIR,
        holding("self._dirty = False", " def mark(self, x): self._dirty = x\n") + PAIR,
        holding(
            "self._sum = None",
            " def total(self):\n  if self._sum is None: self._sum = sum(self.a)\n  return self._sum\n",
        )
        + PAIR,
        holding(
            "self._seen = {}",
            " def at(self, k):\n  if k not in self._seen: self._seen[k] = k\n  return self._seen[k]\n",
        )
        + PAIR,
        JAR.replace("b", "logger") + PAIR,
        JAR + " def __getstate__(self):\n  s = self.__dict__.copy()\n  return s\n"
        " def __setstate__(self, s): self.__dict__.update(s)",
        JAR + " def __reduce__(self): return Jar, (self.a,), self.__dict__",
        JAR + " def save(self, f): json.dump({'a': self.a}, f)\n def load(self, f): self.a = json.load(f)['a']",
        "def save(f, a, b): json.dump({'a': a«¦, 'b': b»}, f)\ndef load(f): return json.load(f)",
        "«¦def write(f, a): json.dump({'a': a}, f)\ndef read(f): return json.load(f)['other']»",
        JAR + PAIR + "«¦def (»",
        holding("pass", " def link(self, to): self.next = to\n") + PAIR + "def link(j, to): «j.next = to¦j.link(to)»",
        OLD + " def __setstate__(self, s):\n  self.a, self.b = s['a'], s['b']\n«¦  setattr(self, 'c', s.get('c'))\n"
        " def seal(self): object.__setattr__(self, 'c', True)»",
        JAR + " def copy(self): return self.__class__(self.a«¦, self.b»)",
        JAR + " def with_b(self, b): return Jar(self.a«¦, b»)",
        JAR + " def copy(self):\n  j = Jar(self.a)\n«¦  j.b = 0\n»  return j",
        holding("self.b = []", " def add(self, x): self.b.append(x)\n") + " def copy(self): return Jar(self.a)",
        JAR.replace("b", "raw") + TEXT,
        JAR + SAVE_A + FROM + "return cls(d['a']«¦, len(d['a'])»)",
        {"tests/helpers.py": JAR + SAVE + LOAD_A},
        {"p/m.py": "«" + OLD + PAIR + "¦»", "p/n.py": "«¦" + OLD + PAIR + "»"},
    ],
)
def test_quiet(code):
    assert check(code) == ()


@pytest.mark.parametrize(
    ("code", "words"),
    [
        (JAR + " def copy(self): return self.__class__(self.a)", "so the copy loses it"),
        (JAR + " def replace(self, **new): return Jar(**{'a': self.a, **new})", "so the copy loses it"),
        (OLD + "«¦ def __copy__(self): return Jar(self.a)»", "so the copy loses it"),
        (JAR + " def __getstate__(self): return (self.a,)\n def __setstate__(self, s): self.__init__(*s)", LEFT),
        (JAR + SAVE.replace("to_dict", "serialize") + LOAD_A, UNREAD),
        (JAR + SAVE.replace("self.b", "self.a") + LOAD, "with the value of `a`"),
        (JAR + TEXT, "not written by `Jar.to_string`"),
        (
            "from other import Jar\ndef dump_jar(j): return {'a': j.a}\n"
            "def load_jar(d): return Jar(a=d['a']«¦, b=d.get('b', 0)»)",
            "`b` is read by",
        ),
        (
            "class Jar:\n def __init__(self, a): self.a = a\n def to_string(self): return self.a['x']\n @classmethod\n"
            " def from_string(cls, s):\n  d = {}\n  d['x'] = s[0]\n«¦  d['y'] = s[1]\n»  return cls(d)",
            "`y` is filled by",
        ),
        (
            "class Jar:\n def __init__(self, a, exact=False):\n  self.a = a\n  self._flags = 0\n"
            "  if exact: self._flags = 2\n"
            "«¦ def __getstate__(self): return {'a': self.a, 'exact': self._flags > 0}\n"
            " def __setstate__(self, s): self.__init__(s['a'])»",
            "`exact` is saved",
        ),
    ],
)
def test_copies_text_and_crossed_values(code, words):
    assert [words in each.message for each in check(code)] == [True]


WRITER = "def write_jar(j): return {'a': j.a«¦, 'b': j.b»}"
READER = "from p.m import Jar\ndef read_jar(d): return Jar(d['a'])"


@pytest.mark.parametrize(
    ("files", "symbol"),
    [
        ({"p/m.py": OLD, "p/w.py": WRITER, "p/io/r.py": READER}, "p.m.Jar"),
        ({"p/m.py": JAR, "p/w.py": "def write_jar(j): return {'a': j.a}", "p/io/r.py": READER}, "p.m.Jar"),
        ({"p/m.py": JAR + SAVE, "p/io/r.py": READER.replace("read_jar", "jar_from_dict")}, "p.m.Jar"),
        (
            {
                "p/m.py": "from p.io.r import Base\n" + JAR.replace("Jar", "Jar(Base)"),
                "p/io/r.py": "class Base:\n" + PAIR,
            },
            "p.m.Jar",
        ),
        (
            {
                "p/m.py": "KEY = '«a¦c»'",
                "p/io/r.py": "from p.m import KEY\n" + OLD + SAVE_A.replace("'a'", "KEY") + LOAD_A,
            },
            "p.io.r.Jar",
        ),
        ({"p/io/r.py": "def dump(a, b): return {'a': a«¦, 'b': b»}\ndef load(d): return d['a']"}, "p.io.r.load"),
        ({"p/io/r.py": "def dump(a): return {'a': a}\ndef load(d): return d['a']«¦, d.get('b')»"}, "p.io.r.load"),
    ],
)
def test_the_place_is_the_loader(files, symbol):
    assert [(each.path, each.symbol) for each in check(files)] == [("p/io/r.py", symbol)]


def test_a_finding_keeps_its_id_when_lines_move():
    (one,), (other,) = check(JAR + SAVE_A + LOAD), check("\n\n" + JAR + SAVE_A + LOAD)
    assert (one.id, one.line + 2) == (other.id, other.line)
    assert (one.level, one.category) == ("revise", "persistence_gap")
    assert one.reproduce == "soma check --base aaaaaaaaaaaa --only persistence"


def test_a_change_that_touches_no_pair_parses_no_other_file():
    change = change_of({"p/m.py": "def f(): return «1¦2»", "p/jar.py": OLD + PAIR})
    assert check(change) == ()
    assert "_parsed" not in vars(change.head.source("p/jar.py"))


@pytest.mark.parametrize(("name", "is_found"), [("jar", True), ("rule", False)])
def test_a_bare_verb_in_another_file_is_a_methods_partner_only_if_it_speaks_of_the_class(name, is_found):
    files = {
        "p/out.py": f"def export({name}): return {{'a': {name}.a«¦, 'b': {name}.b»}}",
        "p/m.py": OLD + " @classmethod\n def load(cls, d): return cls(d['a'])",
    }
    assert bool(check(files)) == is_found


@pytest.mark.parametrize(
    ("names", "is_pair"),
    [
        ("get_config/from_config", True),
        ("get_json_string/from_json", True),
        ("dict/from_dict", True),
        ("to_dict/from_mapping", True),
        ("checkpoint/restore", True),
        ("get_config/load_config", False),
        ("get_name/from_name", False),
    ],
)
def test_less_usual_names(names, is_pair):
    saver, loader = names.split("/")
    assert bool(check((JAR + SAVE + LOAD_A).replace("from_dict", loader).replace("to_dict", saver))) == is_pair


@pytest.mark.parametrize(
    ("state", "is_lost"), [("{'a': self.a, 'callback': self.callback}", True), ("dict(vars(self))", False)]
)
def test_a_callback_is_state_if_the_saver_picks_it_out(state, is_lost):
    pair = f"«¦ def __getstate__(self): return {state}\n def __setstate__(self, s): self.__init__(s['a'])»"
    assert bool(check(re.sub(r"\bb\b", "callback", OLD) + pair)) == is_lost


SHELF = (
    "class Shelf:\n def __init__(self, jars): self.jars = jars\n"
    "«¦def write_shelf(shelf, path):\n path.write_text(json.dumps({'jars': [SAVED for j in shelf.jars]}))\n"
    "def read_shelf(path, make):\n return Shelf([LOADED for j in json.loads(path.read_text())['jars']])»"
)


@pytest.mark.parametrize(
    ("saved", "loaded", "words"),
    [
        ("{'a': j.a}", "make(j['a'], j.get('b'))", ["`b` is read by"]),
        ("{'a': j.a, 'b': j.b}", "make(j['a'])", ["`b` is saved by"]),
        ("{'a': j.a, 'b': j.b}", "make(j['a'], j.get('b'))", []),
        ("{'a': j.a, 'size': len(j.a), 'kind': j.kind}", "make(j['a'])", []),
        ("{'a': j.a}", "make(j.get('a', j.get('old')))", []),
        ("{'a': j.a}", "make(j['old'] if 'old' in j else j['a'])", []),
        ("{'a': j.a}", "make(j.get('old') or j['a'])", []),
    ],
)
def test_the_keys_of_a_collections_items(saved, loaded, words):
    findings = check(SHELF.replace("SAVED", saved).replace("LOADED", loaded))
    assert [each.message[: len(start)] for each, start in zip(findings, words, strict=True)] == words


@pytest.mark.parametrize(
    ("write", "rows"),
    [
        ("csv.DictWriter(f, ['a']).writerow({'a': j.a})", "csv.DictReader(f)"),
        ("f.write(json.dumps({'a': j.a}) + '\\n')", "[json.loads(line) for line in f]"),
    ],
)
def test_one_record_a_line(write, rows):
    code = f"import csv\n{OLD}def write_jars(jars, f):\n for j in jars: {write}\n"
    (finding,) = check(code + f"def read_jars(f): return [Jar(d['a']«¦, d.get('b')») for d in {rows}]")
    assert ABSENT in finding.message


def test_two_classes_share_a_snapshot():
    saver = OLD + " def dump_snapshot(self): return {'a': self.a«¦, 'b': self.b»}\n"
    loader = "from p.m import Jar\nclass Shelf:\n def load_snapshot(self, d): return Jar(d['a'])"
    assert [UNREAD in each.message for each in check({"p/m.py": saver, "p/n.py": loader})] == [True]


@pytest.mark.parametrize(("last", "is_lost"), [("unknown(s)", True), ("unknown(head)", False), ("head['c']", False)])
def test_a_key_that_the_loader_never_spells(last, is_lost):
    code = (
        "class Jar:\n def __init__(self, a, b«¦, c»): self.a, self.b«¦, self.c» = a, b«¦, c»\n def to_json(self):\n"
        "  rows = unknown()\n  rows[0] = {'a': self.a, 'b': self.b«¦, 'c': self.c»}\n  return json.dumps(rows)\n"
        " @classmethod\n def from_json(cls, s):\n  head = json.loads(s)[0]\n"
        f"  return cls(head['a'], head['b']«¦, {last}»)"
    )
    assert ["`c` is saved" in each.message for each in check(code)] == [True] * is_lost


@pytest.mark.parametrize(("method", "is_lost"), [("mark", True), ("add", False)])
def test_new_state_of_a_class_that_makes_itself(method, is_lost):
    code = (
        "class Bag(dict):\n def __new__(cls): return super().__new__(cls)\n"
        " def __reduce__(self): return Bag, (), list(self)\n def __setstate__(self, s): self.add(s)\n"
        f" def {method}(self, key):\n  self[key] = 1«¦\n  self.marked.add(key)»"
    )
    assert ["`Bag.marked` is neither" in each.message for each in check(code)] == [True] * is_lost


@pytest.mark.parametrize(("key", "is_lost"), [("kind_of_lid", False), ("b", True)])
def test_a_key_that_the_saver_never_spells(key, is_lost):
    code = (
        "class Jar:\n def __init__(self, a, b=None):\n  self.a = a\n  self.lid = b or a.lid\n"
        "«¦ def __getstate__(self): return {'a': self.a}\n"
        f" def __setstate__(self, s): self.__init__(s['a'], s.get('{key}'))»"
    )
    assert ["`b` is read by" in each.message for each in check(code)] == [True] * is_lost


def test_a_pair_that_drops_only_links_must_keep_a_new_argument():
    links = " def link(self, one, other): self.next, self.prev = one, other\n"
    (finding,) = check(JAR + links + " def __reduce__(self): return Jar, (self.a,)")
    assert LEFT in finding.message


def test_an_ini_file():
    code = (
        "«¦def write_style(o, c): c['s'] = {'wide': o['wide']}\n"
        "def read_style(c, args):\n s = c['s']\n args.wide = s.getint('wide')\n args.wrap = s.getint('wrap', 0)»"
    )
    assert ["`wrap` is read by" in each.message for each in check(code)] == [True]


FOUR = "class Jar:\n def __init__(self, a, c, d, b=None):\n  self.a, self.c, self.d = a, c, d\n  self.b = b\n"


@pytest.mark.parametrize(
    "pair",
    [
        " def __reduce__(self): return Jar, (self.a, self.c, self.d)",
        " def __getstate__(self): return dict(a=self.a, c=self.c, d=self.d)\n"
        " def __setstate__(self, state): Jar.__init__(self, **state)",
        " def to_dict(self): return dict(a=self.a, c=self.c, d=self.d)\n" + FROM + "return cls(**d)",
    ],
    ids=["reduce", "state", "dict"],
)
def test_a_new_pair_that_keeps_all_but_one(pair):
    assert [LEFT in each.message for each in check(f"{FOUR}«¦{pair}»")] == [True]


def test_a_new_pair_may_withhold_a_secret():
    pair = " def to_dict(self): return dict(a=self.a, c=self.c, d=self.d)\n" + FROM + "return cls(**d)"
    assert not check(re.sub(r"\bb\b", "password", FOUR) + f"«¦{pair}»")


def test_a_saver_may_be_named_only_by_its_loader():
    (finding,) = check((JAR + SAVE + LOAD_A).replace("to_dict", "lid_dict").replace("from_dict", "from_lid_dict"))
    assert UNREAD in finding.message


def test_a_call_may_fill_private_state():
    code = holding("self._seen = []", " def __call__(self, x): self._seen.append(x)\n") + PAIR
    assert ["`Jar._seen` is neither" in each.message for each in check(code)] == [True]


def test_a_key_that_the_loader_throws_away():
    pair = (
        " def __getstate__(self): return {'a': self.a, 'b_name': self.b.name}\n"
        " def __setstate__(self, s):\n  s.pop('b_name', None)\n  self.__dict__.update(s)\n  self.b = None"
    )
    assert ["`b_name` is saved" in each.message for each in check(f"{OLD}«¦{pair}»")] == [True]


def test_a_new_way_to_pickle_must_suit_the_subclasses():
    code = "class Pot:\n def __init__(self, a): self.a = a\n«¦ def __reduce__(self): return type(self), (self.a,)\n»"
    assert [LEFT in each.message for each in check(code + OLD.replace("Jar:", "Jar(Pot):"))] == [True]


@pytest.mark.parametrize(("maker", "count"), [("Stored()", 0), ("property(get, put)", 0), ("Plain()", 1)])
def test_what_a_descriptor_takes_is_kept_elsewhere(maker, count):
    helpers = "class Plain: pass\nclass Stored:\n def __set__(self, jar, value): jar.a['b'] = value\n"
    assert len(check(f"{helpers}{JAR}«¦ b = {maker}\n»{PAIR}")) == count


def test_a_subclass_whose_own_constructor_fixes_a_field_has_nothing_to_save():
    plain = (
        "class Plain(Jar):\n def __init__(self, a, **more):\n  {}\n«¦ def __reduce__(self): return Plain, (self.a,)»"
    )
    assert not check(OLD + plain.format("self.a, self.b = a, None"))
    assert check(OLD + plain.format("super().__init__(a, **more)"))
