"""Runs a pipeline of blocks: eagerly in Python, which is the definition, or compiled for the kernel."""
