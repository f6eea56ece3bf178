"""Try a method at each k, and choose among the candidates."""
