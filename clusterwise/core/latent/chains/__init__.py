"""Mixtures of first-order Markov chains."""
