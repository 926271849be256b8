"""Write the tables of the automaton that finds graphemes: `python tools/grapheme_automaton.py`.

Building it would add a tenth to the time that T5 takes to load. Run this after any change to its pattern, to the
Unicode tables or to the layout of automata. A test fails until then.
"""

import json

from tomak._steps.characters import GRAPHEME_AUTOMATON
from tomak._steps.patterns import automaton_tables
from tomak._text.graphemes import graphemes

if __name__ == "__main__":
    tables = [json.dumps(list(table), separators=(",", ":")) for table in automaton_tables(graphemes().automaton)]
    GRAPHEME_AUTOMATON.write_text("[\n" + ",\n".join(tables) + "\n]\n")
