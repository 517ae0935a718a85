# Runs the pull request's code, so it gets a read-only token and must be given no secrets.
# soma-bot.yml finds this workflow by its name, and publishes the report that it uploads.
name: Soma verify

on:
  pull_request:
    # The title and description are judged too, so an edit starts a new run.
    types: [opened, synchronize, reopened, edited]
  merge_group:

permissions: {}

concurrency:
  group: soma-verify-${{ github.ref }}
  cancel-in-progress: true

jobs:
  verify:
    name: Run the checks
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
      issues: read # the issues that the description links
      pull-requests: read # the description, in a merge queue
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      # GitHub gives what a pull request's run saves to later runs of that pull request alone.
      - uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        if: github.event_name == 'pull_request'
        with:
          path: ${{ runner.temp }}/soma-cache
          key: soma-${{ github.event.number }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: soma-${{ github.event.number }}-
      - uses: ./ # zizmor: ignore[self-repository] actionlint refuses the `$/` form.
        env:
          CI: "" # the image has neither npm nor actionlint, so the tests that need them are skipped
        with:
          # The soma/verdict status is the gate, not this job.
          fail-on: never
          report: soma-report.json
          cache: ${{ runner.temp }}/soma-cache
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: soma-report
          path: soma-report.json
          if-no-files-found: error
          overwrite: true
