"""What a public report withheld, for the researcher who wrote it. These lines name what the page does not."""

from collections.abc import Iterator

from surveytopics.analysis.report.content import Content
from surveytopics.analysis.report.tables import Row
from surveytopics.analysis.tables import listings
from surveytopics.preprocess.files.columns import listed


def what_was_withheld(content: Content) -> Iterator[str]:
    assert content.disclosure is not None
    main = [] if content.main_by_question else content.main.overall
    yield f"Everyone: {_withheld([*main, *content.mentions.overall])}"
    if content.tones:
        yield f"Praise and complaint: {_withheld(content.tones.cells)}"
    for group in content.groups:
        further = content.nets_beside(group) or (content.main_by_question if group.is_by_question else None)
        cells = [*group.cells, *(further.cells if further else ())]
        yield f"By {group.name}: {_withheld(cells)} {group.pooling}".strip()
    frame, words = content.coding.frame, listings.top_words(content.result)["word"]
    labels = list(zip([*frame.labels, *frame.nets], content.disclosure.labels[1:], strict=True))
    changed = [label for label, shown in labels if label.split() != shown.split()]
    yield f"Words: withheld {len(words) - sum(map(len, content.words().values()))} of {len(words)} commonest words."
    if changed:
        yield f"Labels that lost a word: {listed(changed)}. Rename a topic to give it a label of your own."
    used = {word.lower() for text in [*words, *(label for label, _ in labels)] for word in text.split()}
    if names := sorted(used & content.disclosure.words.names.private):
        yield f"Withheld as possible names of private people: {listed(names, 20)}."


def _withheld(rows: list[Row]) -> str:
    if not rows:
        return "no group is large enough to show."
    return f"withheld {sum(row['withheld'] for row in rows):,} of {len(rows):,} figures."
