"""The tokens of a fit's requests and replies, and those that ThemeFinder would take to give the same codes."""

import json
import runpy
from functools import cache
from importlib.util import find_spec
from itertools import batched
from pathlib import Path

import numpy as np
import pandas as pd
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import surveytopics as st
from surveytopics.analysis.language_model.exchange import exchanges_in

THEMEFINDER_BATCH = 20  # its default


@cache
def tokenizer():
    return Tokenizer.from_file(hf_hub_download("openai-community/gpt2", "tokenizer.json")).compile()


def count(*texts: str) -> int:
    return sum(len(tokenizer().encode(text).ids) for text in texts)


def compact(reply: object) -> str:
    return json.dumps(reply, separators=(",", ":"))


def ours(fit: st.Fit) -> int:
    exchanges = exchanges_in(fit.coder.foundation.transcript.splitlines())
    return sum(
        count(*(part["content"] for part in each.body["messages"]), compact(each.content())) for each in exchanges
    )


def themefinder(fit: st.Fit, questions: pd.Series) -> int:
    """Of `theme_mapping`, which takes one question at a time."""
    prompts = runpy.run_path(str(Path(find_spec("themefinder").origin).with_name("prompts.py")))
    coding, entries, total = fit.coding, fit.codebook.entries, 0
    letters = np.array(["A" * (place // 26) + chr(65 + place % 26) for place in range(len(entries))])
    themes = {str(letter): f"{e.label}: {e.description}" for letter, e in zip(letters, entries, strict=True)}
    asked = questions.to_numpy()[coding.answers.rows]
    for question in np.unique(asked):
        for places in batched(np.flatnonzero(asked == question).tolist(), THEMEFINDER_BATCH):
            prompt = prompts["THEME_MAPPING"].format(
                system_prompt=prompts["CONSULTATION_SYSTEM_PROMPT"],
                question=question,
                refined_themes=[themes],
                responses=[{"response_id": place + 1, "response": coding.answers.texts[place]} for place in places],
            )
            reply = [{"response_id": place + 1, "labels": letters[coding.mentions[place]].tolist()} for place in places]
            total += count(prompt, compact({"responses": reply}))
    return total
