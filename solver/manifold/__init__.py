"""The Multi-Resolution Manifold Forest. Knows nothing of bodies."""
