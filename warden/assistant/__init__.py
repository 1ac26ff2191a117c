"""What the user's own assistant may do through `warden mcp`. It reads, and nothing here holds a forge."""
