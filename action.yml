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

outputs:
  verdict:
    description: PASS, REVISE or BLOCK. Empty for a shard, and when there could be no verdict.
  report:
    description: The path of the JSON report, from the workspace.

runs:
  using: docker
  image: Dockerfile
