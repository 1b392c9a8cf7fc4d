"""What a user should know about how the answers were read."""

from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.inputs.keywords import absent_keywords
from surveytopics.preprocess.corpus import Corpus
from surveytopics.preprocess.text.languages import LANGUAGES


def cleaning_notes(codebook: Codebook | None, corpus: Corpus) -> list[str]:
    notes = []
    if corpus.lexicon.language_detected:
        language = LANGUAGES[corpus.lexicon.cleaning.language].title()
        notes.append(f"The answers were read as {language}. If they are in another language, give --language.")
    if codebook and (absent := absent_keywords(codebook.underlying, corpus)):
        notes.append(f"No answer holds these keywords of the codebook: {', '.join(map(repr, absent))}.")
    if codebook and any(vector.startswith("v") for entry in codebook.flat.entries for vector in entry.vectors):
        notes.append(
            "The codebook's vectors are from version 0.5 or earlier, which read denials, numbers and long answers "
            "otherwise. Shares may differ a little from that version's, so fit every wave with this one."
        )
    return notes
