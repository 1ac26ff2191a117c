"""What the API returns and the dashboard shows. Each view is a typed model, and a function that reads it.

The models' names, fields and docstrings are published in /openapi.json, so they are part of the API.
`story.py` is the view of one incident, and draws on `advice.py`, `claims.py`, `milestones.py` and
`present.py`. The lists share `filters.py` and `paging.py`.
"""
