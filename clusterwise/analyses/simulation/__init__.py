"""Run a pipeline on data whose clusters are known, and on matching data with none."""
