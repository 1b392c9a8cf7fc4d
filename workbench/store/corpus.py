"""The cleaned answers and their lexicon, as they are stored."""

from dataclasses import asdict

from surveytopics.analysis.coder import Stored
from surveytopics.preprocess.corpus import Corpus, Lexicon
from surveytopics.preprocess.text.cleaning import Cleaning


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
        "families": lexicon.families,
        "phrases": lexicon.phrases,
        "keys": lexicon.keys,
        "vocabulary": lexicon.vocabulary,
    }


def restored_corpus(stored: Stored) -> Corpus:
    names = ("frequencies", "corrections", "families", "phrases", "keys", "vocabulary")
    lexicon = Lexicon(Cleaning(**stored["cleaning"]), *(stored[name] for name in names))
    return Corpus(stored["terms"], stored["starts"], stored["status"], stored["unseen"], lexicon)
