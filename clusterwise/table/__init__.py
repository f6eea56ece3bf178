"""A dataset as cells and their readings. Intake makes one, and the core reads it."""
