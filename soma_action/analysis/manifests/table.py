"""Typed access to nested settings that anyone may have written."""

from collections.abc import Iterator


class Table:
    """A mapping in which a missing key, or a value of the wrong type, reads as empty."""

    def __init__(self, data: object = None) -> None:
        self.data: dict[str, object] = data if isinstance(data, dict) else {}

    def __contains__(self, key: str) -> bool:
        return key in self.data

    def __iter__(self) -> Iterator[str]:
        return (key for key in self.data if isinstance(key, str))

    def __bool__(self) -> bool:
        return bool(self.data)

    def get(self, key: str) -> object:
        return self.data.get(key)

    def table(self, *keys: str) -> Table:
        return Table(self.get(keys[0])).table(*keys[1:]) if keys else self

    def text(self, key: str) -> str | None:
        value = self.get(key)
        return value if isinstance(value, str) else None

    def items(self, key: str) -> list[object]:
        """Return a list's items. A lone value counts as a list of one."""
        value = self.get(key)
        return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]

    def strings(self, key: str) -> list[str]:
        return [item for item in self.items(key) if isinstance(item, str)]

    def tables(self, key: str) -> list[Table]:
        return [Table(item) for item in self.items(key) if isinstance(item, dict)]
