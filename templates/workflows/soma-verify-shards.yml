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
    strategy:
      fail-fast: false
      matrix:
        shard: [SOMA_SHARDS]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      # GitHub gives what a pull request's run saves to later runs of that pull request alone.
      - uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        if: github.event_name == 'pull_request'
        with:
          path: ${{ runner.temp }}/soma-cache
          key: soma-${{ github.event.number }}-${{ matrix.shard }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: soma-${{ github.event.number }}-${{ matrix.shard }}-
      - uses: SOMA_ACTION
        with:
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
          report: soma-report.json
          cache: ${{ runner.temp }}/soma-cache
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: soma-shard-${{ matrix.shard }}
          path: soma-report.json
          if-no-files-found: error
          overwrite: true

  merge:
    name: Merge the shards
    needs: verify
    # Also when a shard has failed: the report then says that it is missing.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: soma-shard-*
          path: ${{ runner.temp }}/soma-shards
      - uses: SOMA_ACTION
        with:
          step: merge
          reports: ${{ runner.temp }}/soma-shards
          # The soma/verdict status is the gate, not this job.
          fail-on: never
          report: soma-report.json
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: soma-report
          path: soma-report.json
          if-no-files-found: error
          overwrite: true
