"""The GitHub Action: `python -I -m soma_action.entry.action`, with `--host` outside the container."""

import os
import signal
import sys
import traceback
from collections.abc import Mapping

from soma_action.analysis.secrets import Redactor
from soma_action.app.verify_inputs import given
from soma_action.github.runner import Runner
from soma_action.model.errors import UserError


def main() -> int:
    environ = dict(os.environ)
    runner = Runner(environ, Redactor(environ))
    # A cancelled job must still put the workspace back.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return _run(environ, runner, host="--host" in sys.argv[1:])
    except UserError as error:
        runner.error(str(error).strip())
        return 2
    except KeyboardInterrupt:
        runner.error("The step was cancelled.")
        return 130
    except Exception:  # Python's own traceback would reach the log unredacted
        runner.error(f"Soma crashed. Please report this to its maintainers.\n{traceback.format_exc()}")
        return 2


def _run(environ: Mapping[str, str], runner: Runner, *, host: bool) -> int:
    step = given(environ, "step").lower() or "verify"
    if step == "verify":
        from soma_action.app.verify import verify

        return verify(environ, runner, host=host)
    if step == "merge":
        from soma_action.app.verify_merge import merge_shards

        return merge_shards(environ, runner)
    if step == "bot":
        from soma_action.app.bot import serve

        return serve(environ, runner)
    raise UserError(f"The input `step` is `{step}`.", "Make it `verify`, `merge` or `bot`.")


if __name__ == "__main__":
    raise SystemExit(main())
