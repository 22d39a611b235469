"""The layfigure command."""
