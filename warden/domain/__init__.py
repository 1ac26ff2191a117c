"""The frozen types and the errors that every layer shares. It imports nothing else of Warden's."""
