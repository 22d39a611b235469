"""Panels draw. They hold no state and no logic."""
