"""An incident's steps, one file a stage. Start at `advance`, which picks the step for an incident's stage.

    triage -> diagnose -> remediate -> await_merge -> verify
    correct -> revert ----------------^

Each step takes the stored incident and returns it, usually one stage on. The caller stores the result. So a
halt or a restart loses at most one step, and nothing waits in memory for a person to merge.
"""
