"""How an answer comes to have each code, and what its description and keywords do, in the page's words."""

from surveytopics.analysis.codebook import Codebook, Entry
from surveytopics.analysis.coders.derived import reader_of
from surveytopics.analysis.coders.layered import LayeredCoder
from surveytopics.analysis.coders.prose import series
from surveytopics.analysis.coders.taught import TaughtCoder
from surveytopics.analysis.pipeline.origins import has_automatic_label, is_drafted
from surveytopics.analysis.pipeline.result import Result
from surveytopics.review.replies import FrameCode

_A_NOTE = "A note for people. It changes no answer's codes."
_AS_IN_A_SEARCH = "As in a search, “wait” also finds “waiting”."


def explained(code: Entry, frame: Codebook, result: Result) -> FrameCode:
    rule, description_use, keywords_use = _derived(code, frame, result) if code.within else _underlying(code, result)
    return {
        "id": code.id,
        "label": code.label,
        "net": code.net,
        "description": code.description,
        "keywords": list(code.keywords),
        "wholes": list(code.wholes),
        "rule": rule,
        "description_use": description_use,
        "keywords_use": keywords_use,
        "drafted": is_drafted(code) and has_automatic_label(code),
        "quotes": len(code.quotes),
    }


def _underlying(code: Entry, result: Result) -> tuple[str, str, str]:
    coder = result.coder.underlying
    if isinstance(coder, LayeredCoder):
        kept = "The codes that were given stay as they are."
        source = "the language model" if "language_model" in coder.facts else "the tool that coded the survey"
        return f"Given by {source}, and revised by what you teach.", kept, kept
    keywords = "An answer with one of these words gets this code."
    if isinstance(coder, TaughtCoder):
        first = f" It learnt the code as “{code.read_as}”, so renaming it changes no number." * bool(code.read_as)
        start = "The coder starts from this, and your codes outweigh it."
        return f"Given by the coder that you taught.{first}", start, start
    note = "A note for people, until you teach. It changes no answer's codes now."
    return f"Given by its keywords{' and its meaning' * bool(code.vectors)}.", note, keywords


def _derived(code: Entry, frame: Codebook, result: Result) -> tuple[str, str, str]:
    has_meaning = reader_of(result.coder) is not None
    if not code.wholes:
        rules = ["have one of its keywords"] * bool(code.keywords) + ["are near its meaning"] * (
            code.likeness is not None
        )
        holds = f"answers that {' or '.join(rules)}, and any" if rules else "answers"
        keywords = f"Every answer with one of these gets this code. {_AS_IN_A_SEARCH}"
        return f"Added: it holds the {holds} that you give it. It learns as you teach.", _A_NOTE, keywords
    wholes = series([f"“{entry.label}”" for entry in frame.flat.entries if entry.id in code.wholes])
    if sum(entry.within == code.within for entry in frame.flat.entries) == 1:
        return f"It holds the answers of {wholes}.", _A_NOTE, "Only those with one of these." * bool(code.keywords)
    keywords = f"An answer of {wholes} comes here if it has one of these. {_AS_IN_A_SEARCH}"
    if code.tones:
        return f"A part of {wholes}: its {series(list(code.tones))} mentions.", _A_NOTE, keywords
    rule = f"A part of {wholes}, by keywords{', meaning' * has_meaning} and the answers that you move."
    if code.vectors or not has_meaning:
        return rule, _A_NOTE, keywords
    return (
        rule,
        f"An answer with no part's keyword comes here if it is most like this and “{code.read_as or code.label}”.",
        keywords,
    )
