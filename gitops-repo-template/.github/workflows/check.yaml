name: check

# These events run as the unmerged branch, so an environment that admits only main refuses this job. Give it
# no secret either. A merge queue waits for merge_group. GitHub blocks pull_request_target in public repositories.
on:
  pull_request:
    branches: [main]
  merge_group:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    steps:
      # The script is main's, so that a change to the manifests can't loosen it too.
      - uses: actions/checkout@v4
        with:
          ref: main
          path: base
          persist-credentials: false
      # What main would be after the merge.
      - uses: actions/checkout@v4
        with:
          path: head
          persist-credentials: false
      - run: bash base/scripts/check.sh head
