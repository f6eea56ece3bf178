"""Several solutions of one dataset, compared by what they hold."""
