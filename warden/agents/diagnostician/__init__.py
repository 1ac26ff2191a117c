"""The diagnostician, which is the only agent with a real choice to make.

`agent` is its task, `evidence_pack` is what it is shown first, and `read_tools` are the questions that it may
then ask. `citations` keeps track of what it was shown, so that it can cite nothing else.
"""
