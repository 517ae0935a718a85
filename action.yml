name: Soma
description: Gives a pull request a verdict from its tests, coverage, mutants, call graph and imports.
branding:
  icon: check-circle
  color: green

inputs:
  step:
    description: "`verify` judges the pull request, `merge` joins its shards, and `bot` posts the verdict and hears comments."
    default: verify
  python-version:
    description: The Python for the project's tests, such as "3.12". By default it follows .python-version and requires-python.
    default: ""
  install-command:
    description: A bash script that installs the project, in place of Soma's own install with uv.
    default: ""
  working-directory:
    description: The folder that holds the project, from the workspace.
    default: "."
  pytest-args:
    description: Further arguments for pytest, quoted as for a shell.
    default: ""
  fail-on:
    description: "The mildest verdict that fails the step: `revise`, `block` or `never`."
    default: revise
  github-token:
    description: Reads history and linked issues, and publishes. The project's code is not given it.
    default: ${{ github.token }}
  report:
    description: Where the JSON report goes, from the workspace.
    default: soma-report.json
  cache:
    description: A folder for results that the next push can reuse. Never share it between pull requests.
    default: ""
  shard:
    description: Makes the verify step run only its share of the mutants, such as `2/4`, and leave the verdict to `merge`.
    default: ""
  reports:
    description: For `merge`, the folder that holds the shards' reports.
    default: ""
  workflow:
    description: For `bot`, the file name of the verify workflow.
    default: soma-verify.yml
  model:
    description: For `bot`, the name of a model to ask as spec analyst and as code analyst. By default none is asked.
    default: ""
  model-api:
    description: "The API that the model speaks: `openai`, which covers any compatible server, or `anthropic`."
    default: openai
  model-url:
    description: The address of that API. By default it is OpenAI's or Anthropic's own.
    default: ""
  model-key:
    description: The key for that API, from a secret. Give it to the bot step only.
    default: ""
  model-calls-per-pull:
    description: The most calls to the model for one pull request. A verdict takes up to two.
    default: "20"
  model-calls-per-day:
    description: The most calls to the model in any 24 hours, for the whole repository.
    default: "200"

outputs:
  verdict:
    description: PASS, REVISE or BLOCK. Empty for a shard, and when there could be no verdict.
  report:
    description: The path of the JSON report, from the workspace.

runs:
  using: docker
  image: Dockerfile
