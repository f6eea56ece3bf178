"""Dissimilarities between sequences."""
