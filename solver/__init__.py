"""The arithmetic: numpy, scipy and numba, in metres and radians. Never imports Blender."""
