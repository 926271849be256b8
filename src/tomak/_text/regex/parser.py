"""Parses the two dialects of published tokenizers: Oniguruma (tokenizer.json) and fancy-regex (tiktoken)."""

import re
from typing import NoReturn

from tomak._text import unicode
from tomak._text.charset import END, EVERYTHING, NOTHING, CharSet
from tomak._text.regex import tree as tree
from tomak._text.regex.classes import ASCII, HEX_DIGITS, in_any_case, literal_in_any_case, longer_folds, named_class
from tomak._text.regex.tree import TEXT_END, TEXT_START, Look, Node, Repeat, choice, concat
from tomak.errors import InvalidValueError

LONGEST_PATTERN = 100_000
DEEPEST_NESTING = 50
LARGEST_COUNT = 100_000

_NEWLINE = CharSet.between("\n", "\n")
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "v": "\v", "a": "\a", "e": "\x1b"}
_LOOKS = {"?=": (False, False), "?!": (False, True), "?<=": (True, False), "?<!": (True, True)}
_BACK_REFERENCE = r"k<(\w+)>|(?![1-3][0-7]{2})([1-9][0-9]?)"  # three digits are an octal character
_QUANTIFIERS = {"*": (0, None), "+": (1, None), "?": (0, 1)}


def parse(pattern: str, *, oniguruma: bool) -> Node:
    if len(pattern) > LONGEST_PATTERN:
        raise InvalidValueError(f"A regex may have {LONGEST_PATTERN:,} characters; this one has {len(pattern):,}")
    parser = _Parser(pattern, oniguruma)
    node = parser.alternatives()
    if parser.at < len(pattern):
        parser.fail("unmatched )")
    return node


class _Parser:
    def __init__(self, pattern: str, oniguruma: bool) -> None:
        self.pattern, self.oniguruma = pattern, oniguruma
        self.set_operators = ("&&",) if oniguruma else ("&&", "--", "~~")
        self.at = self.depth = self.groups = 0
        self.flags: frozenset[str] = frozenset()
        self.names: dict[str, int] = {}
        self.closed_groups: set[int] = set()

    def fail(self, problem: str) -> NoReturn:
        raise InvalidValueError(f"The regex {self.pattern!r:.200} is not valid at position {self.at}: {problem}")

    def sees(self, *texts: str) -> bool:
        return self.pattern.startswith(texts, self.at)

    def take(self, text: str) -> bool:
        found = self.sees(text)
        self.at += len(text) * found
        return found

    def take_match(self, form: str) -> re.Match[str] | None:
        if found := re.compile(form).match(self.pattern, self.at):
            self.at = found.end()
        return found

    def next_char(self) -> str:
        if self.at == len(self.pattern):
            self.fail("it ends too early")
        self.at += 1
        return self.pattern[self.at - 1]

    def descend(self) -> None:
        self.depth += 1
        if self.depth > DEEPEST_NESTING:
            self.fail(f"it nests more than {DEEPEST_NESTING} deep")

    def alternatives(self) -> Node:
        depth, flags = self.depth, self.flags
        self.descend()
        options = [self.sequence()]
        while self.take("|"):
            options.append(self.sequence())
        self.depth, self.flags = depth, flags
        return choice(*options)

    def sequence(self) -> Node:
        items: list[Node] = []
        text = ""  # plain characters are gathered, since case folding may span them
        while self.skip_comments() and not self.sees("|", ")"):
            if self.sees("(?") and (switch := self.take_match(r"\(\?([a-z]*)-?([a-z]*)\)")):
                items.append(self.literal(text))
                text = ""
                self.set_flags(*switch.groups())
                if self.oniguruma:  # the switch opens a group that lasts to the end of the enclosing one
                    items.append(self.alternatives())
                continue
            atom = self.atom()
            self.skip_comments()
            if isinstance(atom, str) and not self.sees("*", "+", "?", "{"):
                text += atom
                continue
            items += [self.literal(text), self.repeated(self.literal(atom) if isinstance(atom, str) else atom)]
            text = ""
        return concat(*(item for item in [*items, self.literal(text)] if type(item) is not tree.Concat or item.items))

    def skip_comments(self) -> bool:
        """False at the end of the pattern."""
        if "x" in self.flags or self.sees("(?#"):
            space = r"[ \t\n\r\f]" if self.oniguruma else r"[ \t\n\r]"
            self.take_match(rf"(?:{space}|#.*|\(\?#[^)]*\))*" if "x" in self.flags else r"(?:\(\?#[^)]*\))*")
        return self.at < len(self.pattern)

    def set_flags(self, on: str, off: str) -> None:
        if unknown := set(on + off) - set("imx" if self.oniguruma else "imsxu"):
            self.fail(f"unknown flag {min(unknown)}")
        self.flags = (self.flags | set(on)) - set(off)

    def literal(self, text: str) -> Node:
        return literal_in_any_case(text, expand=self.oniguruma) if text and "i" in self.flags else tree.literal(text)

    def repeated(self, item: Node) -> Node:
        depth = self.depth
        while True:
            counted = self.take_match(r"\{(?:(\d{1,9})|(?=,\d))(,(\d{0,9}))?\}") if self.sees("{") else None
            if counted:
                least = int(counted[1] or 0)
                most = int(counted[3]) if counted[3] else None if counted[2] else least
                if max(least, most or 0) > LARGEST_COUNT or (most is not None and most < least):
                    self.fail(f"a count must rise, and stay within {LARGEST_COUNT:,}")
            elif self.sees(*_QUANTIFIERS):
                least, most = _QUANTIFIERS[self.next_char()]
            else:
                self.depth = depth
                return item
            self.descend()
            # Oniguruma reads `{2}?` and `{1,3}+` as a repeat of a repeat.
            lazy = not (self.oniguruma and counted and not counted[2]) and self.take("?")
            item = Repeat(item, least, most, lazy)
            if not lazy and not (self.oniguruma and counted) and self.take("+"):
                item = tree.Atomic(item)
            if not self.oniguruma:
                self.depth = depth
                return item

    def atom(self) -> Node | str:
        char = self.next_char()
        by_line = self.oniguruma or "m" in self.flags
        match char:
            case "(":
                return self.group()
            case "[":
                expands = self.oniguruma and "i" in self.flags and not self.sees("^")
                chars = self.char_class()
                return choice(chars, *longer_folds(chars)) if expands else chars
            case "\\":
                return self.escape()
            case ".":
                return EVERYTHING if ("m" if self.oniguruma else "s") in self.flags else ~_NEWLINE
            case "^" if self.oniguruma:
                return choice(TEXT_START, concat(Look(_NEWLINE, behind=True), Look(EVERYTHING)))
            case "^":
                return Look(~_NEWLINE, behind=True, negated=True) if by_line else TEXT_START
            case "$":
                return Look(~_NEWLINE, negated=True) if by_line else TEXT_END
            case "*" | "+" | "?":
                self.fail(f"{char} has nothing to repeat; write \\{char} for the character itself")
        return char

    def group(self) -> Node:
        flags = self.flags
        opening = next((opening for opening in (*_LOOKS, "?>", "?:") if self.take(opening)), "")
        if not opening and self.sees("?"):
            if switch := self.take_match(r"\?([a-z]*)-?([a-z]*):"):
                self.set_flags(*switch.groups())
                opening = "?:"
            elif named := self.take_match(r"\?[<'](\w+)[>']" if self.oniguruma else r"\?P?[<'](\w+)[>']"):
                self.names[named[1]] = self.groups + 1
            else:
                self.fail("this kind of group is not supported")
        self.groups += not opening
        number = self.groups
        item = self.alternatives()
        if not opening:
            self.closed_groups.add(number)
        self.flags = flags
        if not self.take(")"):
            self.fail("missing )")
        if opening in _LOOKS:
            return Look(item, *_LOOKS[opening])
        return item if opening == "?:" else tree.Atomic(item) if opening else tree.Capture(item)

    def escape(self) -> Node | str:
        if self.sees("b", "B"):
            word = self.word(in_class=False)
            boundary = self.next_char() == "b"
            return choice(*(concat(Look(word, True, out), Look(word, False, out != boundary)) for out in (False, True)))
        if self.take("A"):
            return TEXT_START
        if self.take("G"):
            return tree.SearchStart()
        if self.take("z"):
            return TEXT_END
        if self.take("Z"):
            return Look(concat(Repeat(_NEWLINE, 0, 1), TEXT_END))
        if self.take("R"):
            return tree.Atomic(choice(tree.literal("\r\n"), CharSet.of("\n\v\f\r\x85\u2028\u2029")))
        if self.sees("N", "O"):
            return ~_NEWLINE if self.next_char() == "N" else EVERYTHING
        if self.sees(*"k123456789") and (found := self.take_match(_BACK_REFERENCE)):
            group = self.names.get(found[1], 0) if found[1] else int(found[2])
            if group not in self.closed_groups or "i" in self.flags:
                self.fail("a back reference must follow its group, and cannot ignore case")
            return tree.BackReference(group)
        if self.sees(*"KXYykg") or (not self.oniguruma and self.sees("<", ">")):
            self.fail(f"\\{self.pattern[self.at]} is not supported")
        return self.class_escape(in_class=False)

    def word(self, *, in_class: bool) -> CharSet:
        if not self.oniguruma:
            return unicode.char_set("word")
        return self.named("word") | (NOTHING if in_class else CharSet.of("²³¹¼½¾"))

    def named(self, name: str) -> CharSet:
        if (chars := named_class(name)) is None:
            self.fail(f"unknown property {name}")
        return chars

    def class_escape(self, *, in_class: bool) -> CharSet | str:
        char = self.next_char()
        negated = char.isupper()
        if char in "pP" and (self.sees("{") or not self.oniguruma):
            if not (name := self.take_match(r"\{(\^?)([\w =-]+)\}|()(\w)")):
                self.fail("a property is written \\p{Name}")
            is_word = (name[2] or "").lower() == "word"
            chars = self.word(in_class=in_class) if is_word else self.named(name[2] or name[4])
            negated ^= bool(name[1])
        elif char in "wW":
            chars = self.word(in_class=in_class)
        elif char in "dDsShH":
            chars = HEX_DIGITS if char in "hH" else self.named("nd" if char in "dD" else "space")
        else:
            return self.escaped_char(char)
        if "i" in self.flags and not self.oniguruma:
            chars = in_any_case(chars)
        return ~chars if negated else chars

    def escaped_char(self, char: str) -> str:
        if char == "b":
            return "\b"
        if char in "01234567":
            self.at -= 1
            digits, base = self.take_match(r"()([0-7]{1,3})"), 8
        elif char in ("xu" if self.oniguruma else "xuU"):
            length = {"x": "1,2", "u": "4", "U": "8"}[char]
            digits, base = self.take_match(rf"(\{{)?((?(1)[0-9a-fA-F]{{1,8}}|[0-9a-fA-F]{{{length}}}))(?(1)\}})"), 16
        elif char in "cCMo" or (not self.oniguruma and char.isascii() and char.isalnum() and char not in _CONTROLS):
            self.fail(f"\\{char} is not supported")
        else:
            return _CONTROLS.get(char, char)
        if not digits or (code := int(digits[2], base)) >= END:
            self.fail("this is not a code point")
        if self.oniguruma and char != "u" and not digits[1] and code > 0x7F:
            self.fail(f"this would be a raw byte; write \\x{{{code:X}}}")
        return chr(code)

    def char_class(self) -> CharSet:
        self.descend()
        negated = self.take("^")
        chars = self.class_members(first=True)
        while self.sees(*self.set_operators):
            operator, more = self.next_char() + self.next_char(), self.class_members(first=False)
            chars = {"&&": chars & more, "--": chars - more, "~~": (chars - more) | (more - chars)}[operator]
        self.take("]")
        self.depth -= 1
        if "i" in self.flags:
            chars = in_any_case(chars)
        return ~chars if negated else chars

    def class_members(self, *, first: bool) -> CharSet:
        chars, singles = NOTHING, ""
        while (first and self.sees("]", "-")) or not self.sees("]", *self.set_operators):
            first = False
            member = self.class_member()
            if isinstance(member, CharSet):
                chars |= member
            elif not self.sees("-]", "-&&", *self.set_operators) and self.take("-"):
                last = self.class_member()
                if isinstance(last, CharSet) or last < member:
                    self.fail("a range must rise from one character to another")
                chars |= CharSet.between(member, last)
            else:
                singles += member
        return chars | CharSet.of(singles)

    def class_member(self) -> CharSet | str:
        if self.sees("[:") and (posix := self.take_match(r"\[:(\^?)([a-z]+):\]")):
            chars = self.named(posix[2])
            if posix[2] == "punct":
                chars |= self.named("s")
            if not self.oniguruma:
                chars &= ASCII
            return ~chars if posix[1] else chars
        char = self.next_char()
        return self.char_class() if char == "[" else self.class_escape(in_class=True) if char == "\\" else char
