"""The command that applies a saved fit to another survey."""

from pathlib import Path
from typing import Annotated

from surveytopics.commands.options import Encoding, File, OutFile, Results, Sheet, option


def predict(
    results: Results,
    file: File,
    text: Annotated[str, option("The column of answers.", "COL")],
    out: OutFile,
    id: Annotated[str | None, option("The column of ids. By default the fit's, if the file has it.", "COL")] = None,
    probabilities: Annotated[bool, option("Add every topic's probability.", None, "--probabilities")] = False,
    encoder: Annotated[Path | None, option("A copy of the fit's encoder, for use offline.", "FOLDER")] = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Code new answers with a saved fit."""
    from surveytopics.analysis.tables.prediction import new_survey
    from surveytopics.api.fit import load
    from surveytopics.commands.output import write_table
    from surveytopics.commands.terminal import say
    from surveytopics.preprocess.files.columns import listed
    from surveytopics.preprocess.files.formats import read_file

    fitted, table = load(results), read_file(file, sheet=sheet, encoding=encoding, expected=[text])
    coded = fitted.predict(
        new_survey(fitted.coding.respondents.source, table, text, id), probabilities=probabilities, encoder=encoder
    )
    write_table("predict", coded, out, results, file)
    unseen = coded.attrs["unseen_word_rate"]
    say(f"Coded {coded['topic'].count():,} of {len(coded):,} rows into {out}. {coded.attrs['coder']}")
    say(f"The fit never saw {unseen:.1%} of their words.")
    if unknown := coded.attrs["unknown_questions"]:
        say(f"The coder was not taught the question {listed(unknown)}, so it used what its questions have in common.")
