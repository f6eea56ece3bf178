"""From rows to states."""
