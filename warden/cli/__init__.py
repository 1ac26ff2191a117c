"""The command line, with one file for each command or group of commands.

`main.py` lists them, and `options.py` has the flags that they share. A command parses its flags, has
`warden/assembly` build what it needs, and prints the result. It imports those inside its function, so that
--help is instant. A command's docstring is its help text.
"""
