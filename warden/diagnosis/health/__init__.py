"""Whether an object is failing, well or unknown, and how it fails."""
