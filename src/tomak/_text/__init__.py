"""Pinned Unicode tables, regular expressions, and text that remembers where it came from."""
