"""The calls of `sentencepiece`, on tomak's engine."""
