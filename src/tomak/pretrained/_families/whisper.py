"""Whisper, whose template names a language and a task, and whose last ids stand for times."""

from __future__ import annotations

import importlib
import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

from tomak._support import checks, fast_json
from tomak._support.files import read_json
from tomak.errors import FormatError, InvalidValueError, MissingExtraError
from tomak.pretrained import _edges
from tomak.pretrained._families import languages
from tomak.pretrained._families.byte_level import GPT2Tokenizer
from tomak.pretrained._families.shared import Settings, exported
from tomak.pretrained._id_lists import Ids, plain
from tomak.pretrained.batch_encoding import BatchEncoding

_START, _PREVIOUS, _NO_TIMESTAMPS = "<|startoftranscript|>", "<|startofprev|>", "<|notimestamps|>"
_PREFIX_SETTINGS = ("language", "task", "predict_timestamps")
_TIMESTAMP = re.compile(r"<\|\d+\.\d+\|>")
_STEPS_IN_A_WINDOW = 1500  # the model hears 30 seconds at a time, and its clock starts again in each window


def _from_transformers(module: str, purpose: str) -> Any:
    try:
        return importlib.import_module(f"transformers.models.whisper.{module}")
    except ModuleNotFoundError as error:
        raise MissingExtraError(f"{purpose} needs transformers: run `pip install transformers`.") from error


def _prefix_setting(name: str) -> property:
    return property(lambda self: self.init_kwargs.get(name), lambda self, value: self._set_prefix({name: value}))


@exported
class WhisperTokenizer(GPT2Tokenizer):
    """`language`, `task` and `predict_timestamps` choose the tokens before a text. They are attributes too.

    >>> whisper = tomak.AutoTokenizer.from_pretrained("openai/whisper-tiny", language="korean", task="transcribe")
    >>> whisper.decode(whisper.encode("네"))
    '<|startoftranscript|><|ko|><|transcribe|><|notimestamps|>네<|endoftext|>'
    """

    vocab_files_names = GPT2Tokenizer.vocab_files_names | {"normalizer_file": "normalizer.json"}
    _optional_files = ("normalizer_file",)
    _saved_as = "WhisperTokenizer"

    language, task, predict_timestamps = map(_prefix_setting, _PREFIX_SETTINGS)

    def _adapt(self, settings: Settings) -> None:
        path = settings.pop("normalizer_file", None)
        self.english_spelling_normalizer = None if path is None else read_json(path)
        if not isinstance(self.english_spelling_normalizer, dict | None):
            raise FormatError(f"{path} must hold a JSON object of British and American spellings.")

    def _finish(self) -> None:
        self._set_prefix({})

    def _more_files(self) -> dict[str, bytes]:
        spellings = self.english_spelling_normalizer
        return self._older_files() | ({} if spellings is None else {"normalizer.json": fast_json.dumps(spellings)})

    # The prefix

    def _set_prefix(self, changes: Settings) -> None:
        language, task, timed = ((self.init_kwargs | changes).get(name) for name in _PREFIX_SETTINGS)
        tokens = [_START]
        if language is not None:
            language = checks.text(language, "language").lower()
            code = languages.WHISPER.get(language, language)
            if code not in languages.WHISPER.values() or self._id_of(f"<|{code}|>") is None:
                raise InvalidValueError(
                    f"language={language!r:.80} is no language of this model. "
                    "Pass an English name such as 'korean', or a code such as 'ko'."
                )
            tokens.append(f"<|{code}|>")
        if task is not None:
            tokens.append(f"<|{checks.one_of('transcribe', 'translate')(task, 'task')}|>")
        if not (timed := checks.flag(timed or False, "predict_timestamps")):
            tokens.append(_NO_TIMESTAMPS)
        start = [(token, 0) for token in (*tokens, "$A")]
        single, pair = [*start, (self.eos_token, 0)], [*start, ("$B", 1), (self.eos_token, 1)]
        _edges.set_template(self._tokenizer, single, pair)
        self.init_kwargs = self.init_kwargs | dict(zip(_PREFIX_SETTINGS, (language, task, timed), strict=True))

    def set_prefix_tokens(
        self, language: str | None = None, task: str | None = None, predict_timestamps: bool | None = None
    ) -> None:
        """Change those of the three settings that are given."""
        given = zip(_PREFIX_SETTINGS, (language, task, predict_timestamps), strict=True)
        self._set_prefix({name: value for name, value in given if value is not None})

    @property
    def prefix_tokens(self) -> Ids:
        return list(self.convert_tokens_to_ids(_edges.ends(self._tokenizer)[0]))

    def get_decoder_prompt_ids(
        self, task: str | None = None, language: str | None = None, no_timestamps: bool = True
    ) -> list[tuple[int, int]]:
        """Set the prefix, and give it as the positions and ids of `forced_decoder_ids`."""
        self.set_prefix_tokens(language, task, not no_timestamps)
        return list(enumerate(self.prefix_tokens))[1:]

    def get_prompt_ids(self, text: str, return_tensors: str | None = "np") -> Any:
        """The `prompt_ids` for `generate`, which show the model how to spell what it is going to hear."""
        ids = self.encode(f" {checks.text(text, 'text').strip()}", add_special_tokens=False)
        if special := [id for id in ids if id >= self.eos_token_id]:
            raise InvalidValueError(
                f"A prompt cannot hold the special token {self._token_of(special[0])}. Take it out."
            )
        return BatchEncoding({"input_ids": [self._known_id(_PREVIOUS), *ids]}, None, return_tensors)["input_ids"]

    def _known_id(self, token: str) -> int:
        if (id := self._id_of(token)) is None:
            raise InvalidValueError(f"The vocabulary lacks {token!r}. Is it that of a Whisper model?")
        return id

    # Decoding

    def timestamp_ids(self, time_precision: float = 0.02) -> Ids:
        steps = range(_STEPS_IN_A_WINDOW + 1)
        return list(self.convert_tokens_to_ids([f"<|{step * time_precision:.2f}|>" for step in steps]))

    def decode(
        self,
        token_ids: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        output_offsets: bool = False,
        time_precision: float = 0.02,
        decode_with_timestamps: bool = False,
        normalize: bool = False,
        basic_normalize: bool = False,
        remove_diacritics: bool = False,
        **others: Any,
    ) -> Any:
        """Timestamps show only with `decode_with_timestamps`. `skip_special_tokens` also drops a prompt.

        With `output_offsets`, the result is a dict of the `text` and its `offsets`: each stretch, with its seconds.
        """
        plain_decode = super().decode

        def text_of(ids: Ids, skip: bool = skip_special_tokens) -> str:
            return str(plain_decode(ids, skip, clean_up_tokenization_spaces, **others))

        def decoded(ids: Ids) -> Any:
            kept = self._strip_prompt(ids, self._id_of(_PREVIOUS), self._id_of(_START)) if skip_special_tokens else ids
            if decode_with_timestamps:
                parts = self._timed_parts(kept, time_precision)
                text = "".join(part if isinstance(part, str) else text_of(part) for part in parts)
            elif normalize:
                text = self.normalize(text_of(kept))
            elif basic_normalize:
                text = self.basic_normalize(text_of(kept), remove_diacritics)
            else:
                text = _TIMESTAMP.sub("", text_of(kept))
            if not output_offsets:
                return text
            offsets = [
                {"text": _TIMESTAMP.sub("", text_of(stretch, False)), "timestamp": times}
                for stretch, times in self._stretches(ids, time_precision)
            ]
            return {"text": text, "offsets": offsets}

        ids = plain(token_ids["input_ids"] if isinstance(token_ids, Mapping) else token_ids)
        ids = [ids] if isinstance(ids, int) else checks.items(ids, "token_ids")
        return list(map(decoded, ids)) if ids and isinstance(ids[0], list) else decoded(ids)

    def _timed_parts(self, ids: Ids, step: float) -> list[str | Ids]:
        """Runs of ids, and between them the timestamps, counted from the start of the first window."""
        zero = self._known_id(_NO_TIMESTAMPS) + 1
        parts: list[Any] = [[]]
        window = last = before_last = 0.0
        for at, id in enumerate(ids):
            if id < zero:
                parts[-1].append(id)
                continue
            if (time := (id - zero) * step) < last:
                if _ends_a_whole_window(ids, at, zero):
                    window += step * _STEPS_IN_A_WINDOW
                else:  # the window's last timestamp opened a stretch, which the next window starts again
                    last = before_last
                    window += last
                    del parts[-2:]
            before_last, last = last, time
            parts += [f"<|{window + time:.2f}|>", []]
        return parts

    def _stretches(self, ids: Ids, step: float) -> Iterator[tuple[Ids, tuple[float, float]]]:
        """The ids from each opening timestamp to its closing one, with both times."""
        zero = self._known_id(_NO_TIMESTAMPS) + 1
        if len(places := [at for at, id in enumerate(ids) if id >= zero]) < 2:
            return
        edges = [places[0], *(second for first, second in pairwise(places) if second == first + 1), places[-1] + 1]
        window = last = 0
        for start, stop in pairwise(edges):
            if stop - start > 1:
                if (first := ids[start] - zero) < last:
                    window += _STEPS_IN_A_WINDOW if _ends_a_whole_window(ids, start, zero) else last
                last = ids[stop - 1] - zero
                yield ids[start:stop], (first * step + window * step, last * step + window * step)

    def normalize(self, text: str) -> str:
        """English in the standard form in which error rates are measured. This is transformers' normalizer."""
        if self.english_spelling_normalizer is None:
            raise InvalidValueError("normalize needs the model's normalizer.json. Without it, use basic_normalize.")
        module = _from_transformers("english_normalizer", "normalize")
        return str(module.EnglishTextNormalizer(self.english_spelling_normalizer)(text))

    @staticmethod
    def basic_normalize(text: str, remove_diacritics: bool = False) -> str:
        """Any language in lower case and without signs. This is transformers' normalizer."""
        module = _from_transformers("english_normalizer", "basic_normalize")
        return str(module.BasicTextNormalizer(remove_diacritics=remove_diacritics)(text))

    # The speech-recognition pipeline calls these two by their names.

    def _strip_prompt(self, token_ids: Ids, prompt_token_id: int | None, decoder_start_token_id: int | None) -> Ids:
        if not token_ids or token_ids[0] != prompt_token_id:
            return token_ids
        return next((token_ids[at:] for at, id in enumerate(token_ids) if id == decoder_start_token_id), [])

    def _decode_asr(self, model_outputs: Any, **options: Any) -> Any:
        """Joining the overlapping chunks of a recording is the pipeline's own business, so its code does it."""
        return _from_transformers("tokenization_whisper", "The pipeline")._decode_asr(self, model_outputs, **options)


def _ends_a_whole_window(ids: Ids, at: int, zero: int) -> bool:
    """Before the new window at `at`, two timestamps in a row mean that the old one was cut short."""
    return at >= 2 and min(ids[at - 2 : at]) < zero


WhisperTokenizerFast = WhisperTokenizer
