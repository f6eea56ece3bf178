"""Latent models: one interface (`model`), and the search and standard errors that serve it.

A model is built from `emissions` (what a class says of a row) and `membership` (how likely each class is).
"""
