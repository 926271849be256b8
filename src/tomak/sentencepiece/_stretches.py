"""What a piece may span, under SentencePiece's `split_*` arguments."""

from tomak._text import unicode
from tomak._text.charset import CharSet
from tomak._text.regex.pattern import Pattern
from tomak._text.regex.tree import Node, Repeat, any_number, choice, concat, one_or_more
from tomak.models.sentencepiece import SPACE
from tomak.pre_tokenizers.splitter import SplitRule, Splitter, keeping
from tomak.sentencepiece._arguments import TrainerArguments


class Stretches(Splitter):
    """Cuts normalized text into the longest stretches that a piece may cover."""

    def __init__(self, arguments: TrainerArguments) -> None:
        self.arguments = arguments

    def split_rule(self) -> SplitRule:
        asked, space = self.arguments, CharSet.of(SPACE)
        digits = CharSet.between("0", "9") | CharSet.between("０", "９")
        letters = ~(CharSet.of(SPACE + "\0") | digits) if asked.split_digits else ~CharSet.of(SPACE + "\0")
        scripts, neutral = [letters], unicode.char_set("p:inherited")
        if asked.split_by_unicode_script:
            scripts = [CharSet(flips) & letters for flips in unicode.table("script_runs")]
            scripts.append(letters - CharSet.union(scripts))
        runs: list[Node] = []
        # Without split_by_number, digits belong to every script, so a run of them must not decide which one it is.
        free = CharSet.of("") if asked.split_by_number else digits & letters
        for script in filter(None, (script - free for script in scripts)):
            rest: Node = script | neutral | free
            if not asked.split_by_whitespace:
                rest = concat(any_number(space), rest)
            runs.append(concat(any_number(free), script, any_number(rest)))
        run, one_space = choice(*runs, one_or_more(free)), Repeat(space, 0, 1)
        word = concat(run, one_space) if asked.treat_whitespace_as_suffix else concat(one_space, run)
        blank = one_or_more(space) if asked.allow_whitespace_only_pieces else space
        return keeping(Pattern(choice(word, blank, digits)))
