"""How many tokens `superword_after` saves on held-out text: python benchmarks/superwords.py CORPUS

The first tenth of the documents is held out. The figures do not depend on the machine.
"""

import argparse

import tomak
from tomak._documents import read_documents


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--vocab-size", type=int, default=32000)
    parser.add_argument("--pattern", default="gpt2")
    parser.add_argument("--after", type=int, nargs="+", default=[16000, 25600])
    given = parser.parse_args()
    documents = list(read_documents(given.corpus))
    held_out, training = documents[: len(documents) // 10], documents[len(documents) // 10 :]

    def tokens_needed(after: int | None) -> int:
        tokenizer = tomak.train_recipe(
            "byte-bpe", training, given.vocab_size, pattern=given.pattern, superword_after=after
        )
        return len(tokenizer.encode_ids(held_out).ids)

    plain = tokens_needed(None)
    print(f"without superwords: {plain:,} tokens")
    for after in given.after:
        needed = tokens_needed(after)
        print(f"superword_after={after}: {needed:,} tokens, {1 - needed / plain:.1%} fewer")


if __name__ == "__main__":
    main()
