"""The languages that ast-grep parses: their files, and which of their nodes are functions and imports."""

from typing import NamedTuple


class Language(NamedTuple):
    suffixes: str
    functions: str = ""
    imports: str = ""
    body: str = ""
    """Where a call cannot stand alone, a function to put it in."""


_SCRIPT_FUNCTIONS = (
    "function_declaration function_expression generator_function_declaration arrow_function method_definition"
)
_SCRIPT = _SCRIPT_FUNCTIONS, "import_statement export_statement call_expression"

LANGUAGES = {
    "bash": Language("sh bash zsh ksh bats", "function_definition"),
    "c": Language("c h", "function_definition", "preproc_include", "void f() {{ {}; }}"),
    "cpp": Language("cc cpp cxx c++ hh hpp hxx cu ino", "function_definition", "preproc_include", "void f() {{ {}; }}"),
    "csharp": Language("cs", "method_declaration constructor_declaration local_function_statement", "using_directive"),
    "css": Language("css scss", "", "import_statement"),
    "dart": Language("dart", "function_declaration method_declaration", "import_specification", "void f() {{ {}; }}"),
    "elixir": Language("ex exs", "call", "call"),
    "go": Language("go", "function_declaration method_declaration func_literal", "import_spec", "func f() {{ {} }}"),
    "haskell": Language("hs", "function", "import"),
    "hcl": Language("hcl tf tfvars nomad"),
    "html": Language("html htm xhtml"),
    "java": Language("java", "method_declaration constructor_declaration", "import_declaration"),
    "javascript": Language("js jsx mjs cjs", *_SCRIPT),
    "json": Language("json"),
    "kotlin": Language("kt kts", "function_declaration", "import_header"),
    "lua": Language("lua", "function_declaration function_definition", "function_call"),
    "markdown": Language("md markdown"),
    "nix": Language("nix"),
    "php": Language("php", "function_definition method_declaration", "namespace_use_declaration"),
    "python": Language("py pyi pyw bzl", "function_definition"),
    "ruby": Language("rb rake gemspec", "method singleton_method", "call"),
    "rust": Language("rs", "function_item", "use_declaration extern_crate_declaration"),
    "scala": Language("scala sc sbt", "function_definition", "import_declaration"),
    "solidity": Language("sol", "function_definition", "import_directive"),
    "swift": Language("swift", "function_declaration", "import_declaration"),
    "tsx": Language("tsx", *_SCRIPT),
    "typescript": Language("ts mts cts", *_SCRIPT),
    "yaml": Language("yml yaml"),
}
_BY_SUFFIX = {suffix: name for name, language in LANGUAGES.items() for suffix in language.suffixes.split()}


def language_of(path: str) -> str | None:
    _, dot, suffix = path.rpartition("/")[2].rpartition(".")
    return _BY_SUFFIX.get(suffix.lower()) if dot else None


def language_named(name: str) -> str | None:
    name = name.strip().lower()
    return name if name in LANGUAGES else _BY_SUFFIX.get(name)
