"""The charts of states and trajectories, and the pieces that any chart is built from."""
