"""Files to the solver's types, and back."""
