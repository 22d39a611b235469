"""Operators read the context, call addon/ and solver/, and report."""
