"""What differs: between two objects, between a live object and git, and between two texts."""
