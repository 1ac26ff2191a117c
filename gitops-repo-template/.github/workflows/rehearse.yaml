name: rehearse

# Opt in by setting the repository variable WARDEN_PACKAGE, as README.md describes.
#
# workflow_run runs the default branch's copy of this file and of the script. The head is fetched as
# data, and never checked out. GitHub counts this job as running on main, so it would be given any
# environment that it named: name only the sandbox's, and never one that holds the applier's credential.
on:
  workflow_run:
    workflows: [check]
    types: [completed]
    branches: ["warden/**"]

permissions:
  contents: read
  statuses: write

concurrency:
  group: rehearse-${{ github.event.workflow_run.head_repository.id }}-${{ github.event.workflow_run.head_branch }}
  cancel-in-progress: true

jobs:
  rehearse:
    # A rehearsal runs the head's pods, so a fork gets none.
    if: >-
      vars.WARDEN_PACKAGE != '' &&
      github.event.workflow_run.event == 'pull_request' &&
      github.event.workflow_run.head_repository.full_name == github.repository
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    environment: sandbox
    steps:
      # The base branch, with the commits of every other.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Install Warden
        env:
          PACKAGE: ${{ vars.WARDEN_PACKAGE }}
        run: pipx install "$PACKAGE"
      - name: Rehearse
        env:
          CREDENTIAL: ${{ secrets.SANDBOX_KUBECONFIG }}
          SANDBOX_KUBECONFIG: ${{ runner.temp }}/sandbox.kubeconfig
          STATUS_API: ${{ github.api_url }}/repos/${{ github.repository }}
          STATUS_TOKEN: ${{ github.token }}
          STATUS_LINK: ${{ github.server_url }}/${{ github.repository }}/actions/runs/${{ github.run_id }}
          HEAD_COMMIT: ${{ github.event.workflow_run.head_sha }}
        run: |
          umask 077
          printf '%s\n' "${CREDENTIAL:?add the secret SANDBOX_KUBECONFIG to the environment}" >"$SANDBOX_KUBECONFIG"
          unset CREDENTIAL
          exec bash scripts/rehearse.sh HEAD "$HEAD_COMMIT"
