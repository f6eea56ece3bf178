"""Compare a grid of methods and options."""
