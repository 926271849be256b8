"""Seeded random tokenizers and awkward texts, for holding the kernel, the eager run and the reference to each other."""

import json
from functools import cache
from pathlib import Path

import tomak
from support.published import hub_file
from tomak import AddedToken, Regex, decoders, models, normalizers, pre_tokenizers, processors
from tomak.encoding.pretokenized import PreTokenizedString

FRAGMENTS = [
    *"aabbcAB  \n\t\r'.,-_<>#1278", "  ", "   ", "\r\n", "\n\n", "'s", "'re", "'LL", "ab", "abc", " a",
    " b", "<s>", "<m>", "##", "▁", "Ġ", "é", "e\u0301", "\u0323", "\u0301", "\u0338", "ß", "ſ", "İ", "Σ",
    "ﬁ", "㎡", "²", "Ⅳ", "ª", "\xa0", "¨", "\u3000", "\u200b", "\u200d", "\x00", "\x01", "\x0b", "\x85",
    "\ufffd", "\u0600", "한", "국", "가", "\u1100", "\u1161", "\u11a8", "ㅋ", "中", "文", "か", "\u3099", "ｶﾞ",
    "。", "क्ष", "я", "🧭", "👩\u200d💻", "🇰🇷", "\U0002b820", "\u212b",
]  # fmt: skip
CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
UPPER, LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
LEAD, SPACES = r"[^\r\n\p{L}\p{N}]?", r"\s*[\r\n]+|\s+(?!\S)|\s+"
CL100K = CONTRACTION + "|" + LEAD + r"\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|" + SPACES
O200K = (
    f"{LEAD}{UPPER}*{LOWER}+{CONTRACTION}?|{LEAD}{UPPER}+{LOWER}*{CONTRACTION}?|"
    r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|" + SPACES
)
FROM_THE_RIGHT = [r"\d{1,3}(?=(?:\d{3})*\b)", r"\p{N}{1,3}(?=(?:\p{N}{3})*(?!\p{N}))"]
O200K_FROM_THE_RIGHT = [O200K.replace(r"\p{N}{1,3}", digits) for digits in FROM_THE_RIGHT]
# Three splitters that follow one another in published files.
DIGIT_STAGES = [
    r"\p{Nd}{1,510}(?=(?>\p{Nd}{510})*(?:\P{Nd}|$))|\G\p{Nd}{510}",
    r"\A\p{Nd}{1,2}(?=\p{Nd}{3}+\z)",
    r"\A\p{Nd}{3}|\G\p{Nd}{3}",
]
LINE_BREAKS = r"(?:\r?\n)+(?!\r?\n)"
REGEXES = [
    CL100K, O200K, r"\s+", " {2,}", r"\w+", r"\p{N}{1,3}", r"[^\s\p{L}]", r"a+?b", r"\s+$", r"^\s*a",
    r"\ba", r"(?<=a)b|c", r"a(?!b)", r"\p{L}++", r"(?i)ss|k", r"(a)\1", r"(?<=ab)c", r"[\p{Han}&&[^中]]+",
    r"a|ab|abc", r".\z", *FROM_THE_RIGHT, *O200K_FROM_THE_RIGHT, *DIGIT_STAGES[1:], LINE_BREAKS, r"\G\w", r"\R",
    r"a(?= *b)",
]  # fmt: skip
EMPTY_MATCHES = ["a*", r"\b", "^", "$", r"(?=\s)"]
BEHAVIORS = ["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]


def random_text(rng, most=24):
    return "".join(rng.choices([*rng.sample(FRAGMENTS, 14), " ", "a"], k=rng.randrange(most)))


@cache
def charsmap():
    return json.loads(Path(hub_file("t5")).read_bytes())["normalizer"]["precompiled_charsmap"]


def _coin(rng):
    return rng.random() < 0.5


def _pattern(rng):
    if _coin(rng):
        return rng.choice([" ", "a", "ab", "▁", "-", "  ", "\n"])
    return Regex(rng.choice(EMPTY_MATCHES if rng.random() < 0.1 else REGEXES))


def random_normalizer(rng):
    n = normalizers
    return rng.choice([
        n.NFC, n.NFD, n.NFKC, n.NFKD, n.Lowercase, n.StripAccents, n.Nmt,
        lambda: n.ByteLevel() if rng.random() < 0.3 else n.NFC(),
        lambda: n.Strip(_coin(rng), _coin(rng)),
        lambda: n.Prepend(rng.choice(["▁", " ", "ab"])),
        lambda: n.Replace(_pattern(rng), rng.choice(["", " ", "▁", "a b"])),
        lambda: n.Replace(" ", "▁"),
        lambda: n.BertNormalizer(_coin(rng), _coin(rng), rng.choice([None, True, False]), _coin(rng)),
        lambda: n.Precompiled(charsmap()),
    ])()  # fmt: skip


def random_pre_tokenizer(rng):
    p = pre_tokenizers
    return rng.choice([
        p.Whitespace, p.WhitespaceSplit, p.BertPreTokenizer,
        lambda: p.UnicodeScripts() if rng.random() < 0.3 else p.Whitespace(),
        lambda: p.ByteLevel(_coin(rng), use_regex=_coin(rng)),
        lambda: p.Metaspace("▁", rng.choice(["always", "first", "never"]), _coin(rng)),
        lambda: p.Metaspace("▁", rng.choice(["always", "first", "never"]), _coin(rng)),
        lambda: p.Split(_pattern(rng), rng.choice(BEHAVIORS), rng.random() < 0.3),
        lambda: p.Split(_pattern(rng), rng.choice(BEHAVIORS), rng.random() < 0.3),
        lambda: p.Punctuation(rng.choice(BEHAVIORS)),
        lambda: p.Digits(_coin(rng)),
        lambda: p.CharDelimiterSplit(rng.choice(" -a")),
        lambda: p.FixedLength(rng.randint(1, 4)),
    ])()  # fmt: skip


def _numbered(tokens):
    return {token: id for id, token in enumerate(dict.fromkeys(tokens))}


def _random_bpe(rng, words, alphabet, fallback):
    prefix, suffix = rng.choice([("", "")] * 4 + [("##", ""), ("", "</w>"), ("##", "</w>")])
    tokens = ["<unk>", *fallback] + [a + char + b for char in alphabet for a in ("", prefix) for b in ("", suffix)]
    known, merges = set(tokens), []
    for word in rng.choices(words, k=40):
        symbols = [prefix * (at > 0) + char + suffix * (at == len(word) - 1) for at, char in enumerate(word)]
        for _ in range(rng.randint(0, min(len(symbols) - 1, 6))):
            at = rng.randrange(len(symbols) - 1)
            if (pair := tuple(symbols[at : at + 2]))[0] in known and pair[1] in known:
                symbols[at : at + 2] = [pair[0] + pair[1][len(prefix) :]]
                merges.append(pair)
                known.add(symbols[at])
                tokens.append(symbols[at])
    if rng.random() < 0.3:
        rng.shuffle(merges)
    return models.BPE(
        _numbered(tokens),
        merges,
        unk_token=rng.choice([None, "<unk>"]),
        continuing_subword_prefix=prefix or None,
        end_of_word_suffix=suffix or None,
        fuse_unk=_coin(rng),
        byte_fallback=bool(fallback),
        ignore_merges=rng.random() < 0.2,
    )


MODEL_KINDS = ["bpe", "bpe", "bpe", "wordpiece", "unigram", "wordlevel"]


def random_model(rng, words, whole_alphabet, kinds=MODEL_KINDS):
    alphabet = sorted(set("".join(words))) + (pre_tokenizers.ByteLevel.alphabet() if whole_alphabet else [])
    alphabet = [char for char in alphabet if whole_alphabet or rng.random() < 0.9]
    parts = [word[(at := rng.randrange(len(word))) : at + rng.randint(2, 5)] for word in rng.choices(words, k=60)]
    fallback = [f"<0x{byte:02X}>" for byte in range(rng.choice([0, 0, 200, 256]))]
    match rng.choice(kinds):
        case "bpe":
            return _random_bpe(rng, words, alphabet, fallback)
        case "wordpiece":
            tokens = [prefix + part for part in alphabet + parts for prefix in ("", "##") if rng.random() < 0.9]
            return models.WordPiece(_numbered(["[UNK]", *tokens]), max_input_chars_per_word=rng.choice([4, 100]))
        case "unigram":
            vocab = [
                (token, -rng.choice([1.0, 2.0, 0.1, 9 * rng.random()]))
                for token in ["<unk>", *fallback, *alphabet, *parts]
            ]
            return models.Unigram(vocab, 0, bool(fallback))
    return models.WordLevel(_numbered(["<unk>", *rng.choices(words, k=40)]))


def random_processor(rng):
    p = processors
    specials = [("<s>", 1), {"id": "end", "ids": [2, 3], "tokens": ["x", "y"]}]
    return rng.choice([
        lambda: None,
        lambda: p.BertProcessing(("[SEP]", 2), ("[CLS]", 1)),
        lambda: p.RobertaProcessing(("</s>", 2), ("<s>", 1), False, _coin(rng)),
        lambda: p.ByteLevel(_coin(rng), False),
        lambda: p.TemplateProcessing("<s> $A end:1", "<s> $A end $B:1 end:2", specials),
        lambda: p.TemplateProcessing("$A:2", "$B <s> $A:1", specials),
        lambda: p.Sequence([p.ByteLevel(True, False), p.TemplateProcessing("<s> $A", "<s> $A <s>:1 $B:1", specials)]),
    ])()  # fmt: skip


def random_decoder(rng):
    d = decoders
    return rng.choice([
        d.ByteLevel, d.Fuse, d.ByteFallback, d.BPEDecoder,
        lambda: d.WordPiece(cleanup=_coin(rng)),
        lambda: d.Metaspace(prepend_scheme=rng.choice(["always", "never"])),
        lambda: d.Replace(_pattern(rng), rng.choice(["", " ", "ab"])),
        lambda: d.Strip(rng.choice(" a"), rng.randrange(3), 0),
        lambda: d.CTC("a", "b", _coin(rng)),
    ])()  # fmt: skip


def random_tokenizer(rng, random_text=random_text, random_pre_tokenizer=random_pre_tokenizer, kinds=MODEL_KINDS):
    normalizer = normalizers.Sequence([random_normalizer(rng) for _ in range(rng.choice([0, 0, 1, 1, 2, 3]))])
    splitters = [random_pre_tokenizer(rng) for _ in range(rng.choice([0, 1, 1, 1, 2, 3]))]
    if by_byte := rng.random() < 0.25:
        splitters.append(pre_tokenizers.ByteLevel(rng.random() < 0.2, use_regex=_coin(rng)))
    pre_tokenizer = pre_tokenizers.Sequence(splitters)
    words = ["ab"]
    for _ in range(12):
        pieces = PreTokenizedString(random_text(rng))
        pieces.normalize(normalizer.normalize)
        pieces.split(lambda _, piece: [piece])
        pre_tokenizer.pre_tokenize(pieces)
        words += [word for word, _, _ in pieces.get_splits() if word]
    tokenizer = tomak.Tokenizer(random_model(rng, words, by_byte and _coin(rng), kinds))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre_tokenizer
    tokenizer.post_processor = random_processor(rng)
    if count := rng.randrange(4):
        tokenizer.decoder = decoders.Sequence([random_decoder(rng) for _ in range(count)])
    for content in rng.sample(["<s>", "<m>", "ab", "a b", "  ", "é", "한", "B.", "\n", "1"], rng.choice([0, 1, 2, 3])):
        tokenizer.add_tokens([AddedToken(content, *(rng.random() < 0.3 for _ in range(3)), _coin(rng), _coin(rng))])
    return tokenizer
