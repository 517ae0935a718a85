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
      contents: read # the action itself
      pull-requests: write # the comment
      statuses: write # soma/verdict
    steps:
      # On workflow_run this is the default branch, so the action below is never the pull request's copy.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./ # zizmor: ignore[self-repository] actionlint refuses the `$/` form.
        with:
          step: publish
