"""All that touches Blender's data."""
