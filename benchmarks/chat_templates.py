"""Times the rendering of chat templates here and in transformers, and the inferred mask at two lengths.

python benchmarks/chat_templates.py tokenizer.json TEMPLATE.jinja...
"""

import sys
import time
from functools import partial
from pathlib import Path

import transformers
from measuring import figure, table, timed, times

import tomak

PLACE = {"type": "string", "description": "The name of a city."}
PARAMETERS = {"type": "object", "properties": {"city": PLACE, "country": PLACE}, "required": ["city"]}
TOOLS = [
    {"type": "function", "function": {"name": name, "description": f"Tells the {name}.", "parameters": PARAMETERS}}
    for name in ("weather", "time", "news")
]
CALL = {"type": "function", "id": "abcdefghi", "function": {"name": "weather", "arguments": {"city": "Oslo"}}}
QUESTION = {"role": "user", "content": "What is the weather like in Oslo? " * 5}
ANSWER = {"role": "assistant", "content": "It is raining, and it will go on all day. " * 10}
CALLING = [
    QUESTION,
    {"role": "assistant", "content": "", "tool_calls": [CALL]},
    {"role": "tool", "content": "rain", "name": "weather", "tool_call_id": "abcdefghi"},
    ANSWER,
]
CHATS = {"1 message": ([QUESTION], None), "20 messages": ([QUESTION, ANSWER] * 10, None), "tools": (CALLING * 3, TOOLS)}


def seconds(work, repeats):
    return timed(lambda: [work() for _ in range(repeats)], time.process_time)[0] / repeats


def main(vocabulary, *templates):
    ours, theirs = (each.PreTrainedTokenizerFast(tokenizer_file=vocabulary) for each in (tomak, transformers))
    rows, growth = [], []
    for path in map(Path, templates):
        ours.chat_template = theirs.chat_template = path.read_text(encoding="utf-8")
        for name, (chat, tools) in CHATS.items():
            calls = [partial(each.apply_chat_template, chat, tools=tools, tokenize=False) for each in (ours, theirs)]
            assert calls[0]() == calls[1]()
            here, there = map(min, zip(*([seconds(call, 40) for call in calls] for _ in range(5)), strict=True))
            rows.append([path.stem, name, f"{here * 1e6:.0f} µs", f"{there * 1e6:.0f} µs", times(there / here)])
        masked = partial(ours.apply_chat_template, return_assistant_tokens_mask=True)
        masked(CALLING)
        short, long = (seconds(partial(masked, CALLING * (turns // 4)), 1) for turns in (60, 600))
        growth.append([path.stem, f"{figure(short * 1e3)} ms", f"{figure(long * 1e3)} ms"])
    print(table(["Template", "Chat", "tomak", "transformers", "Ratio"], rows), end="\n\n")
    print(table(["Template", "Inferring the loss mask of 60 turns", "Of 600 turns"], growth))


if __name__ == "__main__":
    main(*sys.argv[1:])
