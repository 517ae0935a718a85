"""Carry the result cache of `soma check` from one job to the next, as an archive in a folder of the job's."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from soma_action.system.confinement import MAX_OUTPUT, Confinement

ARCHIVE = "soma-results.tar"


@contextmanager
def kept_results(confinement: Confinement, kept: Path, home: Path) -> Iterator[None]:
    """Give the confined code a cache with no results but those in `kept`, and store there what it leaves.

    The project's code can have written anything into it, so only that code's own user packs and unpacks it. A cache
    only saves time, so its failures are logged and no more.
    """
    cache, archive = home / "cache", kept / ARCHIVE
    results = cache / "soma" / "results"
    confinement.run(["mkdir", "-p", results], home)
    if not confinement.user:
        _link_others(confinement.variables, cache)
    confinement.variables["XDG_CACHE_HOME"] = str(cache)
    if archive.is_file() and not archive.is_symlink():
        unpacked = confinement.run(["tar", "-xf", "-"], results, stdin=archive.read_bytes())
        if unpacked.status:
            confinement.log("The cached results are damaged, so none is reused.")
            confinement.run(["rm", "-rf", results], home)
    yield
    packed = confinement.run(["tar", "-cf", "-", "-C", results, "."], home)
    if packed.status or len(packed.output) >= MAX_OUTPUT:
        confinement.log("The results are not cached: they are unreadable or too large.")
        return
    try:
        _store(archive, packed.output)
    except OSError as error:
        confinement.log(f"The results are not cached: cannot write to {kept}: {error.strerror}.")


def _link_others(variables: dict[str, str], cache: Path) -> None:
    """The tests may need what the job's earlier steps have cached, such as a browser or a model."""
    usual = Path(variables.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
    for entry in usual.glob("*"):
        if entry.name != "soma":
            (cache / entry.name).symlink_to(entry)


def _store(archive: Path, data: bytes) -> None:
    made = [folder for folder in archive.parents if not folder.exists()]
    archive.parent.mkdir(parents=True, exist_ok=True)
    archive.unlink(missing_ok=True)
    archive.write_bytes(data)
    if os.geteuid() == 0:  # the runner's own user must be able to delete it
        owner = archive.parents[len(made)].stat()
        for path in (*made, archive):
            os.lchown(path, owner.st_uid, owner.st_gid)
