"""Plumbing that every other package may use: checks on values, files, and the machine's resources."""
