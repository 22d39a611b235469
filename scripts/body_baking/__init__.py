"""The stages of `scripts/bake_body.py`."""
