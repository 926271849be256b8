"""What check_install.py runs in an environment that has only tomak and its declared dependencies."""

import importlib
import os
import pickle
import pkgutil
from importlib import metadata
from pathlib import Path

import tomak
from tomak import sentencepiece, tiktoken

SOURCE = Path(__file__).resolve().parent.parent / "src" / "tomak"
INSTALLED = Path(tomak.__file__).parent
TEXT = Path("texts.txt").read_text(encoding="utf-8").splitlines()[0]
# The modules that import a package of an extra at their top. Their callers first check that it is there.
NEED_STARLETTE = {"tomak.playground._app", "tomak.playground._guard"}


def files_in(folder: Path) -> set[Path]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder) for path in files if path.suffix not in (".pyc", ".so")}


def check_files() -> None:
    assert INSTALLED != SOURCE, "this is the checkout, not an installed copy"
    assert files_in(SOURCE) == files_in(INSTALLED), files_in(SOURCE) ^ files_in(INSTALLED)
    assert tomak.__version__ == metadata.version("tomak"), "__init__.py and pyproject.toml have different versions"


def check_imports() -> None:
    """Imports are lazy, so a missing dependency would otherwise show only when its feature is used."""
    names = {found.name for found in pkgutil.walk_packages(tomak.__path__, "tomak.")}
    for name in sorted({"tomak"} | names - NEED_STARLETTE - {"tomak.__main__"}):
        module = importlib.import_module(name)
        for public in getattr(module, "__all__", ()):
            getattr(module, public)


def check_vllm_plugin() -> None:
    plugin = metadata.entry_points(group="vllm.general_plugins")["tomak"].load()
    os.environ["TOMAK_VLLM"] = "0"
    plugin()
    os.environ["TOMAK_VLLM"] = "1"
    try:
        plugin()
    except tomak.errors.MissingExtraError as error:
        assert "transformers" in str(error), error
    else:
        raise AssertionError("the plugin did not look for transformers")


def check_tiktoken() -> None:
    ranks = {bytes([byte]): byte for byte in range(256)} | {b"og": 256}
    encoding = tiktoken.Encoding("mine", pat_str=r"\S+|\s+", mergeable_ranks=ranks, special_tokens={"<end>": 257})
    assert encoding.encode("Fog<end>", allowed_special="all") == [ord("F"), 256, 257]
    assert encoding.decode(encoding.encode(TEXT)) == TEXT


def check_sentencepiece() -> None:
    sentencepiece.SentencePieceTrainer.train(input="texts.txt", model_prefix="spm", model_type="bpe", vocab_size=30)
    processor = sentencepiece.SentencePieceProcessor(model_file="spm.model")
    assert processor.decode(processor.encode(TEXT)) == TEXT
    assert processor.encode(TEXT, out_type="proto").text == TEXT


def check_chats() -> None:
    tokenizer = pickle.loads(pickle.dumps(tomak.AutoTokenizer.from_pretrained("mine")))
    tokenizer.chat_template = "{% for message in messages %}{{ message.role }}: {{ message.content }}{% endfor %}"
    chat = tokenizer.apply_chat_template([{"role": "user", "content": TEXT}], return_dict=True)
    assert tokenizer.decode(chat["input_ids"]) == f"user: {TEXT}"


if __name__ == "__main__":
    check_files()
    check_imports()
    check_vllm_plugin()
    check_tiktoken()
    check_sentencepiece()
    check_chats()
