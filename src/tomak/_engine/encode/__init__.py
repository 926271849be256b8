"""Runs a compiled pipeline on texts, and reads the kernel's results."""
