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
      - uses: SOMA_HOST_ACTION
        with:
          step: bot
