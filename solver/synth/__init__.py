"""Synthetic depth data: sampling, rasterising and shards."""
