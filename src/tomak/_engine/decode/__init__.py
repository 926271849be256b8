"""Runs a compiled pipeline on ids."""
