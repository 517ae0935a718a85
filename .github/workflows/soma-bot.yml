# Publishes what soma-verify.yml found, and hears `/soma` comments. It holds a write token, so it must never
# check out or run a pull request's code. GitHub runs it only as it stands on the default branch.
name: Soma bot

on:
  workflow_run: # zizmor: ignore[dangerous-triggers] It only reads the run's report, as untrusted data.
    workflows: [Soma verify]
    types: [requested, completed]
  issue_comment:
    types: [created, edited]
  # Records merges, and makes up for jobs that GitHub dropped.
  schedule:
    - cron: 17 */3 * * *
  workflow_dispatch:

permissions: {}

# There is no concurrency group: a group drops waiting runs, and with them their votes.
jobs:
  bot:
    name: Record and publish
    if: >-
      github.event_name != 'issue_comment' ||
      (github.event.issue.pull_request && contains(github.event.comment.body, '/soma') &&
      !startsWith(github.event.comment.body, '<!-- soma:'))
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      actions: read # the verify runs and their reports
      checks: write # annotations on the diff
      contents: write # the branch soma-ledger
      issues: read # the issues that a description links
      pull-requests: write # comments and reactions
      statuses: write # soma/verdict, and the ledger's checkpoints
    steps:
      # On these events this is the default branch, so the action below is never a pull request's copy.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./host # zizmor: ignore[self-repository] actionlint refuses the `$/` form.
        with:
          step: bot
