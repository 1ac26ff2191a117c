"""The front door for the user's own assistant: the Model Context Protocol, over standard input and output."""
