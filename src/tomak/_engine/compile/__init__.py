"""Turns a pipeline's blocks into the kernel's tables."""
