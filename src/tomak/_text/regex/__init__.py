"""Both regex dialects, parsed to one tree, which runs in the `regex` module or compiles to an automaton."""
