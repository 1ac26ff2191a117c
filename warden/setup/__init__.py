"""The two commands that set Warden up: `warden init` and `warden doctor`."""
