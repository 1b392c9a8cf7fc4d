"""Migrate the state of a format 1 folder to format 2."""

from typing import Any

import numpy as np

from surveytopics.analysis.coders.coder import Stored


def migrated(old: Stored, draws_per_chain: int | None) -> Stored:
    settings, topics, lexicon, tables = old["settings"], old["topics"], old["corpus"]["lexicon"], old["tables"]
    meaning, regression = topics["meaning"], old["regression"]
    given = settings["codebook"] and _frame(settings["codebook"], found=False)
    sampling = settings["sampling"] | ({"draws": draws_per_chain} if draws_per_chain else {})
    if settings["method"] == "paper":  # what the defaults then meant
        settings = settings | {"eta": settings["eta"] or 1.0, "max_words": "all"}
        sampling |= {"restrict": False}
    if regression is not None:
        mode = regression["mode"]
        regression = regression["coding"] | mode | regression | {"mode": mode["coefficients"]}
    return {
        "settings": settings | {"codebook": given, "sampling": sampling},
        "seed": old["seed"],
        "by": old["by"],
        "command": old["command"],
        "stability": tables.get("stability"),
        "topic_choice": tables.get("topic_choice"),
        "respondents": old["respondents"] | {"source": _source(old["respondents"])},
        "corpus": old["corpus"] | lexicon,
        "features": {"log_offsets": old["log_offsets"]} if meaning else {},
        "coder": "embedded" if meaning else settings["method"],
        "frame": _frame(topics["codebook"], found=given is None),
        "parameters": topics["words"] | (meaning or {}) | {"shares": topics["shares"]},
        "diagnostics": old["diagnostics"],
        "topic_path": tables.get("topic_path"),
        "word_bounds": old["word_bounds"],
        "regression": regression,
    }


def _frame(codebook: Stored, *, found: bool) -> Stored:
    added = {"net": "", "description": "", "id": "", "former": (), "automatic": found}
    return {"entries": [entry | added for entry in codebook["entries"]], "complete": codebook["complete"]}


def _source(respondents: Stored) -> Stored:
    """Format 1 did not record the options of reading. None stands for one that was given, but is not known."""
    about, design, replicates = respondents["about"], respondents["design"], respondents["design"]["replicates"]
    given = {
        "where": np.any(respondents["status"] == "outside_domain") or ", where " in about["population"],
        "asked": np.any(respondents["status"] == "not_asked"),
        "join": len(about["sources"]) > 1,
        "sheet": any(note.startswith("Read the sheet") for note in about["notes"]),
    }
    options: dict[str, Any] = {name: None for name, was_given in given.items() if was_given}
    if about["synthetic"]:
        options["synthetic"] = True
    if design["lonely_psu"] != "adjust":
        options["lonely_psu"] = design["lonely_psu"]
    if replicates is not None:
        options |= {"replicate_method": replicates["method"], "mse": replicates["around_estimate"]}
    return about | {"checksums": about["sources"], "options": options}
