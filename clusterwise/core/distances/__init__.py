"""Distances between rows, and between sequences."""
