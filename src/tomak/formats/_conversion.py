"""What `tomak convert` asks of the formats, and the texts that it checks a conversion on."""

from pathlib import Path

from tomak import formats

FORMATS = {format.name: format.convert for format in formats.FORMATS}


def format_for(path: Path) -> str:
    return formats.format_to_write(path, None).name


SAMPLES = (
    "The quick brown fox jumps over the lazy dog.",
    "It's 3:45 p.m.; they'll pay $1,234,567.89 by 2024-01-31. DON'T wait!",
    "  two spaces before, three   inside, one after ",
    "lines\nand\r\nmore lines\n\n\tand a tab",
    "def scale(values, by=2):\n    return [x * by for x in values]  # doubled\n",
    "------------------------------- ======= ....... 0000000",
    "https://example.org/path?query=a_b&page=10#top",
    "Größere Äpfel, crème brûlée, años, İstanbul, ΟΔΥΣΣΕΥΣ, Привет, мир!",
    "토막은 잘라 낸 조각이라는 뜻입니다.",
    "東京は日本の首都です。北京是中国的首都。",
    "مرحبا بالعالم नमस्ते दुनिया สวัสดีชาวโลก",
    "Ｆｕｌｌ ｗｉｄｔｈ ｶﾞｷﾞ ﬁne ① x² vie\u0323\u0302t cafe\u0301 \u1100\u1161",
    "no\u00a0break zero\u200bwidth soft\u00adhyphen bell\x07 👩\u200d💻 🇰🇷 🙂",
    "",
)
