"""The body: shape space, skinning and its inverse, and the tape."""
