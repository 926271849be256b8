name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # .ci/run calls apt-get as root, and needs Debian's Chromium: Ubuntu has it only as a snap.
    container:
      image: python:3.11-bookworm
      # The tests kill processes, whose children something must reap. Ray needs more shared memory than Docker gives.
      options: --init --shm-size=4g
    env:
      PIP_NO_CACHE_DIR: "1" # a second copy of PyTorch could fill the runner's disk
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: .ci/run
