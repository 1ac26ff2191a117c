"""What the user's own assistant may do through `warden mcp`.

`session` puts each call to the gate, and `tools` runs those that it allows. They only read, and nothing here
opens a pull request. The protocol itself is in `warden.mcp`.
"""
