"""Growth mixtures: classes of polynomial curves, with random effects."""
