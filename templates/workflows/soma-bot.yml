# Publishes what soma-verify.yml found. It holds a write token, so it must never check out or run the
# pull request's code. GitHub runs it only as it stands on the default branch.
name: Soma bot

on:
  workflow_run: # zizmor: ignore[dangerous-triggers] It only reads the run's report, as untrusted data.
    workflows: [Soma verify]
    types: [completed]

permissions: {}

# There is no concurrency group: a group drops waiting runs, and with them their verdicts.
jobs:
  publish:
    name: Publish the verdict
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      actions: read # the report, and whether a later run has started
      checks: write # annotations on the diff
      pull-requests: write # the comment
      statuses: write # soma/verdict
    steps:
      - uses: SOMA_ACTION
        with:
          step: publish
