"""The two stages of clustering: rows into states, and people into trajectories."""
