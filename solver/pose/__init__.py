"""Clicks on a photo to ranked 3D poses."""
