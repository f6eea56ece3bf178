"""What the routes are built from: access, bodies, problems and logging."""
