import os
import time

import pytest
from hypothesis import settings

settings.register_profile("soma", derandomize=True, database=None, deadline=None, max_examples=100)
settings.load_profile("soma")


@pytest.fixture(scope="session", autouse=True)
def own_cache_and_git_settings(tmp_path_factory):
    """Keep the developer's git settings out of the tests, and Soma's cache out of the developer's."""
    home_cache = os.environ.get("XDG_CACHE_HOME", os.path.expanduser("~/.cache"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UV_CACHE_DIR", os.environ.get("UV_CACHE_DIR", f"{home_cache}/uv"))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        # Soma and pytest are started very often. Neither need compile itself, or load this environment's plugins.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        yield


@pytest.fixture
def github(request):
    from tests.standin.server import serving

    with serving(getattr(request, "param", "")) as github:
        yield github


@pytest.fixture
def waits(monkeypatch):
    """The pauses that the code asks for, which are not taken."""
    waited = []
    monkeypatch.setattr(time, "sleep", waited.append)
    return waited


@pytest.fixture
def project(github, tmp_path, waits):
    from tests.standin.project import Project

    return Project(github, tmp_path)
