"""Which encoding each of OpenAI's models uses."""

from tomak.tiktoken.core import Encoding
from tomak.tiktoken.registry import get_encoding


def _by_model(**models: str) -> dict[str, str]:
    return {model: encoding for encoding, names in models.items() for model in names.split()}


_SIZES = ("ada", "babbage", "curie", "davinci")

MODEL_TO_ENCODING = _by_model(
    o200k_base="o1 o3 o4-mini gpt-5 gpt-4.1 gpt-4o",
    cl100k_base="gpt-4 gpt-3.5-turbo gpt-3.5 gpt-35-turbo davinci-002 babbage-002 "
    "text-embedding-ada-002 text-embedding-3-small text-embedding-3-large",
    p50k_base="text-davinci-002 text-davinci-003 code-davinci-001 code-davinci-002 code-cushman-001 code-cushman-002 "
    "davinci-codex cushman-codex",
    p50k_edit="text-davinci-edit-001 code-davinci-edit-001",
    r50k_base="code-search-ada-code-001 code-search-babbage-code-001 "
    + " ".join(f"{size} text-{size}-001 text-similarity-{size}-001 text-search-{size}-doc-001" for size in _SIZES),
    gpt2="gpt2 gpt-2",
)
# The first that fits counts.
MODEL_PREFIX_TO_ENCODING = _by_model(
    o200k_base="o1- o3- o4-mini- gpt-5 gpt-4.5- gpt-4.1- chatgpt-4o- gpt-4o- ft:gpt-4o",
    o200k_harmony="gpt-oss-",
    cl100k_base="gpt-4- gpt-3.5-turbo- gpt-35-turbo- ft:gpt-4 ft:gpt-3.5-turbo ft:davinci-002 ft:babbage-002",
)


def encoding_name_for_model(model_name: str) -> str:
    """An unknown model is a KeyError.

    >>> encoding_name_for_model("gpt-4o-mini")
    'o200k_base'
    """
    by_prefix = (name for prefix, name in MODEL_PREFIX_TO_ENCODING.items() if model_name.startswith(prefix))
    if name := MODEL_TO_ENCODING.get(model_name) or next(by_prefix, None):
        return name
    raise KeyError(f"Could not automatically map {model_name} to a tokeniser. Name its encoding to get_encoding.")


def encoding_for_model(model_name: str) -> Encoding:
    """The encoding of a model such as "gpt-4o". An unknown model is a KeyError."""
    return get_encoding(encoding_name_for_model(model_name))
