"""A scan or a depth frame to the body underneath."""
