"""The calls of `sentencepiece`, on tomak's engine. Write `from tomak import sentencepiece`, and change nothing else."""

from tomak.sentencepiece._model import SentencePieceError
from tomak.sentencepiece._processor import SentencePieceProcessor
from tomak.sentencepiece._sampling import set_random_generator_seed
from tomak.sentencepiece._trainer import SentencePieceTrainer

__all__ = [
    "SentencePieceError",
    "SentencePieceProcessor",
    "SentencePieceTrainer",
    "SetMinLogLevel",
    "SetRandomGeneratorSeed",
    "set_min_log_level",
    "set_random_generator_seed",
]
__version__ = "0.2.3"  # the release of SentencePiece whose calls these are


def set_min_log_level(level: int) -> None:
    """tomak writes no log, so every level holds already."""


SetMinLogLevel, SetRandomGeneratorSeed = set_min_log_level, set_random_generator_seed

_REFUSED = {
    name: way_out
    for names, way_out in {
        "SentencePieceNormalizer": "Use SentencePieceProcessor.normalize, or tomak.normalizers.SentencePiece.",
        "ThreadPool": "The engine has its own threads, whose number TOMAK_NUM_THREADS sets.",
        "SetNBestTimeout set_nbest_timeout": "The search for the n best takes linear time, and has no time limit.",
        "SetDataDir set_data_dir": "The rules for normalizing are built in.",
        "ConvertToFlatbuffer convert_to_flatbuffer sentencepiece_model_pb2 sentencepiece_pb2": "Use the library's.",
    }.items()
    for name in names.split()
}


def __getattr__(name: str) -> object:
    if name in _REFUSED:
        raise NotImplementedError(f"tomak.sentencepiece has no {name}. {_REFUSED[name]}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
