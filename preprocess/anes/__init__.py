"""The ANES Time Series studies of 2016, 2020 and 2024, from the files as ANES distributes them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from surveytopics.preprocess.anes.answers import NAMED_MENTION, ONLY_MENTION, OWN, complete_answers, names_something
from surveytopics.preprocess.anes.layouts import AGE_GROUPS, GENDERS, LAYOUTS, PARTIES, RACES, SPANISH, Layout, Wave
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import (
    as_ids,
    as_text,
    counted,
    find_column,
    listed,
    matching_columns,
    parse_numbers,
)
from surveytopics.preprocess.files.formats import read_file, sheet_headers
from surveytopics.preprocess.files.table import Table
from surveytopics.preprocess.survey import Survey

_MAIN_SUFFIXES = (".zip", "_rawdata.txt", ".sav", ".dta", ".csv")  # The last is preferred.
_VARIABLE = re.compile(r"\s*(V\d{6}[a-z]?)(?![a-z\d])", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class AnesSurvey:
    """An ANES question as a survey, with the respondents that each step keeps and the release that was read."""

    survey: Survey
    steps: pd.DataFrame  # step, respondents
    release: str


def load_anes(
    year: int, folder: str | PathLike[str], *, question: str | None = None, raw: bool = False, keep: Sequence[str] = ()
) -> AnesSurvey:
    """Join a year's main file and its workbook of open-ended answers, both found in `folder`.

    Every respondent of the main file stays in the design. Interviews in Spanish are outside the domain.

    Parameters
    ----------
    year, folder
        The study's year, and a folder with its files as ANES publishes them.
    question
        An open-ended variable, such as "V241110". The default is the single most important problem.
    raw
        Keep that item as it was typed, as the paper does, and do not complete it from the earlier mentions.
    keep
        Further variables of the main file, to use as covariates.

    Examples
    --------
    >>> anes = st.load_anes(2024, "data/raw").survey  # doctest: +SKIP
    """
    if year not in LAYOUTS:
        raise InputError(f"There is no ANES loader for {year!r}. The years are {', '.join(map(str, LAYOUTS))}.")
    layout = LAYOUTS[year]
    main_path, workbook = _find_files(year, Path(folder).expanduser())
    question = question or layout.problem
    is_problem = _variable_key(question) == _variable_key(layout.problem)
    completed = is_problem and not raw
    wave = layout.pre if question[3:4] == "1" else layout.post  # The fourth character of a variable's name is its wave.
    sheets = _find_sheets(workbook, [question, *(layout.mentions if completed else ())])

    main = read_file(main_path, expected=[layout.id])
    frame = _respondents(main, layout, wave)
    kept = [find_column(main.frame.columns, name, "ANES variable") for name in keep]
    frame[kept] = main.frame[kept]

    tables = [read_file(workbook, sheet=sheet) for sheet in sheets]
    answers, *mentions = [_answers_by_id(table, sheet) for table, sheet in zip(tables, sheets, strict=True)]
    strays = answers.index.difference(frame["id"])
    if len(strays) == len(answers):
        raise InputError(f"No id in {workbook.name} ({listed(strays, 3)}) is a {layout.id} of {main_path.name}.")
    texts = {f"mention{number}": column for number, column in enumerate(mentions, 1)}
    texts = {name: frame["id"].map(column).fillna("") for name, column in ({"text": answers} | texts).items()}
    text, *earlier = (column.tolist() for column in texts.values())
    text, source = complete_answers(text, earlier) if completed else (text, np.where(names_something(text), OWN, ""))
    frame = frame.assign(**texts).assign(text=text, text_source=source)

    versions = matching_columns(main.frame.columns, "version")
    release = str(main.frame[versions[0]].iloc[0]).strip() if versions else main_path.name
    notes = [f"Read {question} of ANES {year}, release {release}, with the {wave.name} weight {wave.weight}."]
    if len(strays):
        notes.append(f"{counted(len(strays), 'id')} of the workbook had no match in the main file: {listed(strays)}.")
    survey = Survey(
        Table.from_frame(
            frame,
            labels={name: main.labels[name] for name in kept if name in main.labels},
            descriptions={name: main.descriptions[name] for name in kept if name in main.descriptions},
            notes=tuple(notes),
            sources={**main.sources, **tables[0].sources},
        ),
        list(texts),
        id="id",
        weight="weight",
        strata="stratum",
        psu="psu",
        where={"language": "English"},
        population=f"adult citizens of the United States in {year} who answer in English",
    )
    return AnesSurvey(survey, _steps(frame, wave, completed), release)


def _find_files(year: int, folder: Path) -> tuple[Path, Path]:
    """The newest main file and workbook in the folder or below it."""
    paths = [path for path in folder.rglob("*") if re.match(rf"anes.*?(?<!\d){year}(?!\d)", path.name.lower())]
    paths = sorted((path for path in paths if path.is_file()), key=_recency)
    open_ends = [path for path in paths if "open" in path.name.lower()]
    books = [path for path in open_ends if path.suffix.lower() in (".xlsx", ".xls", ".zip")]
    mains = [path for path in paths if path not in open_ends and "timeseries" in path.name.lower()]
    mains = [path for path in mains if path.name.lower().endswith(_MAIN_SUFFIXES)]
    wanted = [
        (mains, f"the main data file (CSV, Stata or SPSS, zipped or not, named anes_timeseries_{year}...)"),
        (books, f"the redacted open-ended responses ({LAYOUTS[year].workbook})"),
    ]
    if missing := [description for found, description in wanted if not found]:
        raise InputError(
            f"The folder {str(folder)!r} lacks {' and '.join(missing)}. Register at https://electionstudies.org, open "
            f"the {year} Time Series Study in its Data Center, and save the download in that folder under its own name."
        )
    return mains[-1], books[-1]


def _recency(path: Path) -> tuple[list[str], list[bool], Path]:
    """Order by the release date in the name, and then by format."""
    name = path.name.lower()
    return re.findall(r"\d{8}", name), [name.endswith(suffix) for suffix in reversed(_MAIN_SUFFIXES)], path


def _variable_key(name: str) -> str:
    """The 2016 workbook may write V162122a without its 'a'."""
    return name.strip().lower().removesuffix("a")


def _find_sheets(workbook: Path, variables: Sequence[str]) -> list[str]:
    """Each variable's sheet. Its header decides before its name: in 2020 V202211 is on a sheet named V202011."""
    sheets = {}
    for sheet, header in sheet_headers(workbook).items():
        if len(header) > 1 and (match := _VARIABLE.match(header[1]) or _VARIABLE.match(sheet)):
            sheets[match[1]] = sheet
    found = []
    for variable in variables:
        near = [name for name in sheets if _variable_key(name) == _variable_key(variable)]
        names = matching_columns(sheets, variable) or near
        if not names:
            raise InputError(f"{workbook.name} has no answers to {variable}. Its questions are {listed(sheets, 60)}.")
        found.append(sheets[names[0]])
    return found


def _answers_by_id(table: Table, sheet: str) -> pd.Series:
    texts = table.frame.iloc[:, 1]
    inapplicable = texts.str.strip() == "-1"
    return texts.mask(inapplicable, "").set_axis(as_ids(table.frame.iloc[:, 0], f" of the sheet {sheet!r}"))


def _respondents(main: Table, layout: Layout, wave: Wave) -> pd.DataFrame:
    """Ids, design and covariates, under the same names and labels in every year."""

    def column(name: str) -> pd.Series:
        return main.frame[find_column(main.frame.columns, name, f"variable in {next(iter(main.sources))} called")]

    def codes(name: str) -> pd.Series:
        return pd.Series(parse_numbers(column(name), main.decimal)[0])

    def labelled(name: str, labels: Mapping[int, str], order: Sequence[str] = ()) -> pd.Categorical:
        return pd.Categorical(codes(name).map(labels), list(dict.fromkeys(order or labels.values())))

    weights, is_word = parse_numbers(column(wave.weight), main.decimal)
    if is_word.any():
        raise InputError(f"The weight {wave.weight} holds text ({listed(column(wave.weight)[is_word], 3)}).")
    state = as_text(column(layout.state)).str.strip().str.upper()
    frame = pd.DataFrame(
        {
            "id": as_ids(column(layout.id)),
            "weight": np.where(weights > 0, weights, 0),  # It is blank or 0 for those who missed this interview.
            "stratum": column(layout.stratum),
            "psu": column(layout.psu),
            "gender": labelled(layout.gender, GENDERS),
            "age_group": pd.cut(
                codes(layout.age), [*AGE_GROUPS.values(), np.inf], right=False, labels=list(AGE_GROUPS)
            ),
            "race": labelled(layout.race, layout.races, RACES),
            "state": state.where(state.str.fullmatch("[A-Z]{2}")),
            # Those who answered on paper in 2024 chose no language, and have the code for "inapplicable".
            "language": np.where(codes(wave.language) == SPANISH, "Spanish", "English"),
        }
    )
    if matching_columns(main.frame.columns, layout.party):
        frame["party"] = labelled(layout.party, PARTIES)
    return frame


def _steps(frame: pd.DataFrame, wave: Wave, completed: bool) -> pd.DataFrame:
    interviewed = frame["weight"] > 0
    source = frame["text_source"][interviewed & (frame["language"] == "English")]
    steps = {
        "In the main file": len(frame),
        f"With a {wave.name} weight": interviewed.sum(),
        "Not interviewed in Spanish": len(source),
        "Answered the question": source.isin([OWN, NAMED_MENTION]).sum(),
    }
    if completed:
        steps["Answered it, or mentioned only one problem"] = source.isin([OWN, NAMED_MENTION, ONLY_MENTION]).sum()
    return pd.DataFrame({"step": list(steps), "respondents": list(steps.values())})
