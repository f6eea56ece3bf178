"""From states over time to trajectories."""
