"""`warden backtest`: which of a repository's own past rollbacks Warden could have proposed."""
