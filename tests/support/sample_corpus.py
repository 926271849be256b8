"""Seeded text to train on, with the skewed word frequencies of real text."""

import random
from functools import cache

WORDS = {
    "english": "the a of class function value return string token word model text number list is in to with "
    "tokenizer tokens words models returns strings training trained café naïve 2024 42 don't (see) it, end.",
    "korean": "나는 학교에 학교에서 간다 갔다 공부를 공부한다 문장을 토막으로 나눈다 한국어 단어는 단어를 배운다",
    "japanese": "私 は 東京 の 大学 で 日本語 を 勉強 しています コンピューター 、 。 が 好き です 2024 年 GPU",
    "chinese": "我们 的 是 在 北京 大学 学习 中文 ， 。 计算机 语言 模型 可以 分词 一个 问题 3 个",
}


@cache
def sentences(language="english", count=400, seed=0):
    chance, words = random.Random(seed), WORDS[language].split()
    weights = [1 / (rank + 3) for rank in range(len(words))]
    space = "" if language in ("japanese", "chinese") else " "
    return [space.join(chance.choices(words, weights, k=chance.randint(3, 14))) for _ in range(count)]


def write_lines(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return str(path)
