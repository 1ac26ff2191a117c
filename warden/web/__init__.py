"""The HTTP routes and the dashboard of `warden serve`, and the much smaller `warden relay`.

Start with `app.py`, which puts the routes behind `middleware.py`.

- Who may call: `middleware.py`, with `authentication.py`, `login.py`, `sessions.py` and `sites.py`.
- Routes for programs: `intake.py` takes alerts, `forge_events.py` a forge's webhooks, and `work.py` the calls
  of Pub/Sub and of a scheduler.
- Routes for people: `api.py` reads, `actions.py` writes, and `dashboard/` renders pages. The API and the
  pages both get their data from `views/`.
- The process: `listening.py` opens the socket, `server.py` runs on it, and `starting.py` and `stopping.py`
  handle SIGTERM.
"""
