"""A later wave against a stored segmentation."""
