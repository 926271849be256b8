#!/usr/bin/env bash
# `make test-lowest`: the command line and a sample of the tests, on the lowest versions that pyproject.toml declares.
# What those depend on in turn is at its newest, as it is for a user with one old pin. Arguments replace the sample.
set -euo pipefail
cd "$(dirname "$0")/.."

# Between them, these use every dependency but Ray.
sample=(
    tests/corpus tests/documents
    tests/cli/test_{convert_command,encode_decode_commands,train_command}.py
    tests/parity/test_{regex_dialects,sentencepiece_processor,tiktoken_calls,tutorial_values}.py
    tests/formats/test_{gguf_files,hub_access,loading_any_format,sentencepiece_files}.py
    tests/analysis/test_{comparing,embedding_matrices,inspecting,token_display}.py
    tests/limits/test_hostile_chat_templates.py
    tests/playground/test_playground_{chats,routes}.py
    tests/tokenizer/test_token_budgets.py
    tests/blocks/test_units.py
    # These write their input with pyarrow, whose old versions sort the keys of a record.
    --deselect=tests/corpus/test_corpus_chats.py::test_every_format_gives_the_same_rows'['{parquet,arrow}']'
)
folder=build/lowest
uv() { "${UV:-.venv/bin/uv}" --quiet "$@"; }

uv venv --allow-existing --python "${PYTHON:-python3}" $folder/venv
export VIRTUAL_ENV=$PWD/$folder/venv
uv pip compile pyproject.toml --all-extras --resolution lowest-direct --only-binary :all: --no-binary kiwipiepy-model \
    > $folder/versions.txt
# transformers asks for newer versions than we do, so it stays out. The tests get safetensors through it otherwise.
# They fetch other people's test files with pip.
grep -v '^transformers' requirements/test.txt | uv pip install pip safetensors -r - -r requirements/build.txt -r $folder/versions.txt
PATH=$VIRTUAL_ENV/bin:$PATH uv pip install --no-deps --no-build-isolation -C build-dir=$folder/kernel -e .

tomak=$VIRTUAL_ENV/bin/tomak
$tomak --help > /dev/null
for command in src/tomak/cli/[a-z]*.py; do
    $tomak "$(basename "$command" .py)" --help > /dev/null
done
$VIRTUAL_ENV/bin/pytest -q -m heavy tests/analysis/test_comparing.py # the chart
$VIRTUAL_ENV/bin/pytest -q "${@:-${sample[@]}}"
