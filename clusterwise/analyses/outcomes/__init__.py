"""Relate finished clusters to other columns."""
