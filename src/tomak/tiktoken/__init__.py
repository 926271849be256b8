"""The calls of `tiktoken`, on tomak's engine."""
