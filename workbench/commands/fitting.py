"""The commands that start from a survey file."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from surveytopics.analysis.language_model.options import KEY_VARIABLE, MOST_SENT
from surveytopics.commands.options import (
    Encoding,
    File,
    Id,
    Join,
    JoinId,
    OutFolder,
    Population,
    Question,
    Scheduler,
    Seed,
    Sheet,
    Workers,
    conditions,
    option,
)
from surveytopics.preprocess.errors import InputError

Embeddings = Annotated[
    bool | None,
    option("Insist on the sentence encoder, or code from words alone.", None, "--embeddings/--no-embeddings"),
]
# Each heading of `fit --help`, by the first parameter under it.
_HEADINGS = {
    "file": "Start here",
    "topics": "Topics and people's codes",
    "llm": "A language model as coder",
    "question_column": "Several questions",
    "where": "The rest of the design",
    "sheet": "Reading the file",
    "language": "Cleaning the answers",
    "method": "Other models",
    "seed": "Running",
    "intervals": "Priors and sampling",
}
_READING = (
    *("sheet", "encoding", "decimal", "join", "join_id", "weight", "strata", "psu", "fpc", "lonely_psu"),
    *("replicates", "replicate_method", "fay", "replicate_scale", "mse", "population", "question"),
    "question_column",
)
_STEPS = (
    "repair_accents",
    "remove_marks",
    "remove_numbers",
    "nonanswers",
    "stop_words",
    "filler",
    "negation",
    "nothing",
    "spelling",
    "families",
    "phrases",
)


def demo(out: OutFolder = Path("results"), seed: Seed = 0, embeddings: Embeddings = None) -> None:
    """Fit a synthetic survey whose true shares are known."""
    from surveytopics.api.models import MoU
    from surveytopics.commands.running import fit_and_save
    from surveytopics.commands.terminal import show_table
    from surveytopics.demo import beside_truth, demo_survey

    fitted = fit_and_save(MoU(topics=8, embeddings=embeddings), demo_survey(seed), seed, ["party", "age_group"], out)
    show_table(beside_truth(fitted, seed), "Beside the synthetic population's true shares")


def inspect(
    file: File, sheet: Sheet = None, encoding: Encoding = None, join: Join = None, id: Id = None, join_id: JoinId = None
) -> None:
    """Show a file's likely text, weight and design columns, and a command to start from."""
    from surveytopics.commands.terminal import say, show_table
    from surveytopics.preprocess.files.inspection import inspect_file

    found = inspect_file(file, sheet=sheet, encoding=encoding, join=join, id=id, join_id=join_id)
    show_table(found.columns, f"{file.name}: {found.rows:,} rows")
    for line in (*found.notes, "", found.command):
        say(line)


class FitCommand(TyperCommand):
    """Lists the options under headings, which Typer does only in its boxed style."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        heading = ""
        for parameter in self.params:
            heading = _HEADINGS.get(str(parameter.name), heading)
            if record := parameter.get_help_record(ctx):
                sections.setdefault(heading, []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)


def fit(
    context: typer.Context,
    file: File,
    text: Annotated[
        list[str], option("The column of answers. Repeat it for several questions, which share one frame.", "COL")
    ],
    out: OutFolder,
    id: Id = None,
    weight: Annotated[str | None, option("The survey weight.", "COL")] = None,
    strata: Annotated[list[str] | None, option("The design's strata.", "COL")] = None,
    psu: Annotated[
        list[str] | None, option("The primary sampling units, numbered within strata. Repeat for a later stage.", "COL")
    ] = None,
    by: Annotated[
        list[str] | None, option("Give shares for this column's groups too. Repeat it for more.", "COL")
    ] = None,
    question: Question = None,
    population: Population = None,
    topics: Annotated[str, option('The number of topics, not counting "other".', "N|auto")] = "auto",
    codebook: Annotated[Path | None, option("A code frame: your own, or a fit's edited codebook.csv.", "FILE")] = None,
    tone: Annotated[bool, option("Count praise and complaint apart for each topic.", None, "--tone")] = False,
    coded: Annotated[
        list[Path] | None, option("A person's codes of some answers, from which the coder learns.", "FILE")
    ] = None,
    checked: Annotated[
        list[Path] | None, option("A person's codes of a random sample, which correct the shares.", "FILE")
    ] = None,
    codes: Annotated[
        list[str] | None, option("Codes made elsewhere: a column of labels, or 0/1 columns such as 'q7_*'.", "COL")
    ] = None,
    llm: Annotated[
        str | None, option("A language model codes the answers. Without --codebook it drafts the frame too.", "MODEL")
    ] = None,
    llm_url: Annotated[
        str | None, option(f"The model's server, with OpenAI's chat API. Any key goes in {KEY_VARIABLE}.", "URL")
    ] = None,
    llm_batch: Annotated[Path | None, option("Ask the model through files in OpenAI's Batch format.", "DIR")] = None,
    llm_most: Annotated[
        int | None, option(f"The most distinct answers to send ({MOST_SENT:,}). The local coder does the rest.", "N")
    ] = None,
    question_column: Annotated[
        str | None, option("The column with each row's question, in a file with a row for each answer.", "COL")
    ] = None,
    base: Annotated[
        str, option("Shares of those who answered, or of all who were asked.", "answered|all")
    ] = "answered",
    where: Annotated[
        list[str] | None, option("Model only these rows. The others stay in the design.", "COL=VALUE")
    ] = None,
    fpc: Annotated[
        list[str] | None,
        option("Each stratum's number of PSUs in the population, or its sampling fraction. One for each stage.", "COL"),
    ] = None,
    lonely_psu: Annotated[
        str, option("For a stratum with one PSU: adjust, average, certainty or fail.", "RULE")
    ] = "adjust",
    replicates: Annotated[
        str | None, option("The replicate weights: a prefix, glob or regular expression.", "PATTERN")
    ] = None,
    replicate_method: Annotated[str | None, option("brr, fay, jk1, jkn, bootstrap, sdr or other.", "METHOD")] = None,
    fay: Annotated[float | None, option("Fay's coefficient, if the weights do not show it.", "RHO")] = None,
    replicate_scale: Annotated[
        float | None, option("The survey's published variance factor (R's scale), in place of the method's.", "X")
    ] = None,
    replicate_scales: Annotated[
        str | None, option("R's rscales, which multiply the factor: one, or one per replicate with commas.", "NUMBERS")
    ] = None,
    mse: Annotated[bool, option("Centre replicates on the full-sample estimate.", None, "--mse")] = False,
    sheet: Sheet = None,
    encoding: Encoding = None,
    decimal: Annotated[
        str | None, option('The decimal mark, where a number such as "1,234" could be either.', ".|,")
    ] = None,
    join: Join = None,
    join_id: JoinId = None,
    language: Annotated[str, option("The answers' language, such as de. By default it is found.", "CODE")] = "auto",
    spelling: Annotated[Path | None, option("An edited spelling.csv, which overrules spelling repair.", "FILE")] = None,
    stop_word: Annotated[list[str] | None, option("A further word or phrase to drop.", "WORD")] = None,
    keep_word: Annotated[list[str] | None, option("A word never to drop or respell.", "WORD")] = None,
    nonanswer: Annotated[list[str] | None, option("A further text that counts as no answer.", "TEXT")] = None,
    min_answers: Annotated[int, option("Drop words found in fewer answers.", "N")] = 1,
    skip: Annotated[list[str] | None, option(f"Switch off a cleaning step: {', '.join(_STEPS)}.", "STEP")] = None,
    method: Annotated[str, option("themes (by meaning), anchored (by keywords), paper or lda.", "METHOD")] = "themes",
    embeddings: Embeddings = None,
    encoder: Annotated[str | None, option("Another encoder: a Hugging Face name or a folder.", "MODEL")] = None,
    compare_topics: Annotated[
        bool, option("Also measure and draw other numbers of topics.", None, "--compare-topics")
    ] = False,
    fixed: Annotated[
        list[str] | None, option("A fixed effect of the hierarchical model; a:b is an interaction.", "COL")
    ] = None,
    random: Annotated[
        list[str] | None, option("A random effect of the hierarchical model, for small areas such as states.", "COL")
    ] = None,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
    intervals: Annotated[str, option("design, or posterior for the paper's.", "KIND")] = "design",
    alpha: Annotated[
        list[float] | None,
        option("For paper and lda, the concentration of the topics' prior. Give it once, or once for each topic.", "X"),
    ] = None,
    eta: Annotated[float | None, option("For paper and lda, the concentration of the words' prior.", "X")] = None,
    fixed_variance: Annotated[float | None, option("For paper, the variance of the fixed effects' prior.", "X")] = None,
    random_variance_prior: Annotated[
        tuple[float, float] | None, option("For paper, the inverse-gamma prior of a random effect.", "SHAPE SCALE")
    ] = None,
    max_words: Annotated[
        str | None, option("For paper, how many words have their own probabilities (500).", "N|all")
    ] = None,
    inference: Annotated[
        str, option("mode or nuts; for lda, variational or gibbs. By default the method's own.", "KIND")
    ] = "",
    chains: Annotated[int | None, option("The number of chains.", "N")] = None,
    draws: Annotated[
        int | None, option("Draws per chain. By default the paper's model runs until it converges.", "N")
    ] = None,
    tune: Annotated[int | None, option("Warm-up iterations per chain.", "N")] = None,
    target_accept: Annotated[float | None, option("The sampler's acceptance rate.", "RATE")] = None,
    unrestricted: Annotated[
        bool, option("For paper, never keep the chains to one mode.", None, "--unrestricted")
    ] = False,
) -> None:
    """Find topics and their population shares, and write a results folder.

    \b
    Most fits need only the first group of options:
      surveytopics fit survey.csv --text q7 --weight w --by sex --out results
    `surveytopics inspect FILE` suggests the columns.
    """
    from surveytopics.commands.running import fit_and_save
    from surveytopics.configuration import given, language_model_from, model_from
    from surveytopics.preprocess.survey import read_survey
    from surveytopics.workers import using_workers

    # Most of the options pass through under their own names.
    options = {name: value for name, value in context.params.items() if value is not None}
    model = model_from(options | {"skip": _steps(skip or []), "alpha": alpha or None})
    asked = language_model_from(options, out)
    parsed: dict = {"replicate_scales": _numbers(replicate_scales), "where": conditions("--where", where or [])}
    survey = read_survey(file, text, id, **given(options, *_READING), **parsed)
    with using_workers(workers, scheduler):
        people: dict = {"coded": coded or [], "checked": checked or [], "codes": codes or []}
        fit_and_save(model, survey, seed, by or [], out, llm=asked, compare_topics=compare_topics, **people)


def _steps(skipped: list[str]) -> list[str]:
    steps = [step.lower().replace("-", "_") for step in skipped]
    if unknown := [step for step in steps if step not in _STEPS]:
        raise InputError(f"There is no cleaning step {unknown[0]!r}. The steps are {', '.join(_STEPS)}.")
    return steps


def _numbers(text: str | None) -> float | list[float] | None:
    try:
        numbers = None if text is None else [float(number) for number in text.split(",")]
    except ValueError:
        raise InputError(f"--replicate-scales takes numbers separated by commas, not {text!r}.") from None
    return numbers[0] if numbers and len(numbers) == 1 else numbers
