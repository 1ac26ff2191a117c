"""The one agent with a real choice to make. `agent` is its task, and the rest is what it is shown."""
