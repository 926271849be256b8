"""Writes what `tomak inspect` knows about the pipelines that transformers builds from a class's name.

    python tools/transformers_rebuilds.py

Run it when the pinned version of transformers changes. A test checks that the file is up to date.
"""

import inspect
import json

import transformers
from transformers.models.auto import tokenization_auto as auto

from tomak.analysis.rebuilding import FACTS, steps_of

EMPTY_CHARSMAP = (1024).to_bytes(4, "little") + bytes(1024)


def steps(kind, **keywords):
    return steps_of(json.loads(kind(**keywords).backend_tokenizer.to_str()))


def rebuilt(kind):
    """The steps that the class always builds, and those that depend on a keyword. None if it needs files to tell."""
    try:
        variants = [steps(kind)]
    except Exception:
        return None
    variants.append(steps(kind, _spm_precompiled_charsmap=EMPTY_CHARSMAP))  # some add steps if the file has one
    for name, parameter in inspect.signature(kind.__init__).parameters.items():
        if isinstance(parameter.default, bool):
            variants.append(steps(kind, **{name: not parameter.default}))
    always = [step for step in variants[0] if all(step in each for each in variants)]
    return {"always": always, "optional": sorted({step for each in variants for step in each} - set(always))}


def facts():
    by_type = {model: name.removesuffix("Fast") for model, name in auto.TOKENIZER_MAPPING_NAMES.items() if name}
    # This class is chosen only if mistral-common is installed. Without it, the file runs as it is written.
    by_type = {model: name.replace("MistralCommonBackend", "TokenizersBackend") for model, name in by_type.items()}
    classes, types = {}, {}
    for name in sorted({*by_type.values(), *(name for name in dir(transformers) if name.endswith("Tokenizer"))}):
        kind = auto.tokenizer_class_from_name(name)
        is_fast = isinstance(kind, type) and issubclass(kind, transformers.TokenizersBackend)
        if is_fast and kind is not transformers.TokenizersBackend and "__init__" in vars(kind):
            classes[name] = rebuilt(kind)
    for model, name in sorted(by_type.items()):
        types.setdefault(name, []).append(model)
    return {
        "version": transformers.__version__,
        "classes": classes,
        "model_types": {name: " ".join(models) for name, models in sorted(types.items())},
        "overruled_types": " ".join(sorted(auto.MODELS_WITH_INCORRECT_HUB_TOKENIZER_CLASS)),
        "spared_names": " ".join(auto.MODEL_IDS_TO_TOKENIZERS_BACKEND),
    }


def one_line_each(value):
    if not isinstance(value, dict) or "always" in value:
        return json.dumps(value, ensure_ascii=False)
    return "{\n" + ",\n".join(f"{json.dumps(key)}: {one_line_each(each)}" for key, each in value.items()) + "\n}"


if __name__ == "__main__":
    FACTS.write_text(one_line_each(facts()) + "\n", encoding="utf-8")
