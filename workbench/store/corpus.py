"""The cleaned answers and their lexicon, as they are stored."""

from dataclasses import asdict

from surveytopics.analysis.coders.coder import Stored
from surveytopics.preprocess.corpus import Corpus, Lexicon
from surveytopics.preprocess.text.cleaning import Cleaning
from surveytopics.preprocess.text.stemmed import StemmedLexicon


def stored_corpus(corpus: Corpus) -> Stored:
    lexicon = corpus.lexicon
    return {
        "terms": corpus.terms,
        "starts": corpus.starts,
        "status": corpus.status,
        "unseen": corpus.unseen,
        "cleaning": asdict(lexicon.cleaning),  # by the API's keywords
        "frequencies": lexicon.frequencies,
        "corrections": lexicon.corrections,
        "families": lexicon.families if isinstance(lexicon, StemmedLexicon) else None,
        "phrases": lexicon.phrases,
        "keys": lexicon.keys,
        "vocabulary": lexicon.vocabulary,
        "language_detected": lexicon.language_detected,
    }


def restored_corpus(stored: Stored) -> Corpus:
    learned = {name: stored[name] for name in ("frequencies", "corrections", "phrases", "keys", "vocabulary")}
    if stored["families"] is None:
        lexicon = Lexicon(Cleaning(**stored["cleaning"]), **learned, language_detected=stored["language_detected"])
    else:
        cleaning = Cleaning(**stored["cleaning"] | {"negation": False, "nothing": False})
        lexicon = StemmedLexicon(cleaning, **learned, families=stored["families"])
    return Corpus(stored["terms"], stored["starts"], stored["status"], stored["unseen"], lexicon)
