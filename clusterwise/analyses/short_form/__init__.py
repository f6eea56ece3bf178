"""The few questions that best give back a segmentation."""
