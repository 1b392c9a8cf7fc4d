"""The JSON that the server sends. `make lint` makes the page's types from these, so they are written here alone."""

from typing import Literal, NotRequired, TypedDict

type CodedBy = str  # "machine", "corrected", "people", or "language model" and its name
type AnswerStatus = Literal["checked", "coded", "partly", "machine"]
type Tone = Literal["positive", "negative", "mixed", "neutral"]


class Share(TypedDict):
    share: float
    lower: float | None
    upper: float | None
    coded_by: CodedBy
    flag: str


class Accuracy(TypedDict):
    precision: float | None
    recall: float | None
    f1: float | None
    mentions: int
    coded: int


class CheckedShare(Share, Accuracy):
    pass


class Shares(TypedDict):
    codes: dict[str, Share]  # by id
    nets: dict[str, Share]  # by label


class CheckedShares(TypedDict):
    codes: dict[str, CheckedShare]
    nets: dict[str, CheckedShare]
    pooled: str  # what these shares, and the checks that they need, make of several questions


class Sides(TypedDict):
    praise: Shares
    complaint: Shares
    note: str  # who gave the tones


class Tables(TypedDict):
    shares: Shares
    note: str
    uncoded: int
    joint: NotRequired[dict[str, str]]  # for each code that has no share of its own, the one that it is part of
    sides: NotRequired[Sides]  # in a fit with tones
    checked: NotRequired[CheckedShares]
    accuracy: NotRequired[Accuracy]  # of all codes together
    main_corrected: NotRequired[bool]  # whether the check corrects the shares of main topics too


class Question(TypedDict):
    name: str
    label: str


class SurveyFacts(TypedDict):
    title: str
    synthetic: bool
    answers: int
    questions: list[Question]  # none in a survey of one
    columns: int  # of text
    unscored: bool  # whether an earlier version stored only the first column's codes
    meaning: bool  # whether it can be searched by meaning


class FrameCode(TypedDict):
    id: str
    label: str
    net: str
    description: str
    keywords: list[str]
    wholes: list[str]  # the ids of the codes whose answers it takes or shares
    rule: str  # how an answer comes to have it
    description_use: str
    keywords_use: str  # empty if it takes none
    drafted: bool  # whether its label is a language model's
    quotes: int


class SetAside(TypedDict):
    coded: int
    checked: int


class RoundProgress(TypedDict):
    size: int
    done: int


class CheckProgress(TypedDict):
    round_size: int
    rounds: int
    checked: int
    open: RoundProgress | None
    uncovered: list[str]  # the ids of codes that no round offered


class TurnProgress(TypedDict):
    coder: str
    size: int
    done: int


class Team(TypedDict):
    names: list[str]  # of those who have coded
    unsigned: int  # the answers that were coded here without one
    turns: list[TurnProgress]
    compared: bool  # whether two people coded some of the same answers
    unsettled: int


class NamedAction(TypedDict):
    number: int
    label: str


class State(TypedDict):
    version: int
    basis: str
    revision: int
    learnt: int  # the revision that the tables show
    busy: bool
    fault: str
    folder_fault: str
    refitted: bool
    older: bool
    survey: SurveyFacts
    codes: list[FrameCode]
    uncounted: list[FrameCode]
    tables: Tables
    taught: int
    partly_taught: int  # answers of which a person decided only a few codes, as in a split
    set_aside: SetAside
    check: CheckProgress
    team: Team
    undo: NamedAction | None
    redo: NamedAction | None
    history: list[str]
    published: bool
    publishing: str  # its stage


class Outcome(TypedDict):
    message: str
    state: State


class UndoOutcome(Outcome):
    row: int | None  # if the action concerned one answer


class ShownAnswer(TypedDict):
    row: int
    text: str
    question: str  # its name
    people: int
    following: int  # the identical answers that take the codes given to this one
    codes: list[str]
    own: list[str]  # the codes that a person gave
    likeliest: list[str]
    status: AnswerStatus
    check_row: int | None
    quoted: list[str]  # the codes for which the report quotes it
    tones: dict[str, Tone]  # by code, also of those that it lacks
    decided: str  # all that people have said of it, so that a save can tell if another tab has changed that


class Following(TypedDict):
    following: int


class SearchPage(TypedDict):
    answers: list[ShownAnswer]
    distinct: int
    people: int
    page: int
    pages: int
    rows: list[int] | None  # of every page, if they are few enough to select
    words: list[str]
    hidden: int


class TeachingTurn(TypedDict):
    answer: ShownAnswer | None
    waiting: bool
    previous: int | None  # among the answers that were taught or skipped
    next: int | None
    is_earlier: bool  # if it is one of those


class BlindAnswer(TypedDict):
    row: int
    text: str
    question: str
    following: int
    codes: list[str] | None  # the person's own, if it was checked before
    tones: NotRequired[dict[str, Tone]]  # likewise


class CheckingTurn(TypedDict):
    answer: BlindAnswer | None
    previous: int | None
    next: int | None  # if that was checked too


class Opinion(TypedDict):
    coder: str
    codes: list[str]


class Disagreement(TypedDict):
    row: int
    text: str
    question: str
    opinions: list[Opinion]
    settled: list[str] | None


class ListedDisagreement(TypedDict):
    row: int
    text: str  # its beginning
    open: bool


class Disagreements(TypedDict):
    answer: Disagreement | None
    listed: list[ListedDisagreement]  # those around it
    before: int  # the number of those before the listed
    size: int
    open: int


class Agreement(TypedDict):
    coded: int
    kappa: float | None
    gap: float | None
    lower: float | None
    upper: float | None


class PairAgreement(TypedDict):
    coders: list[str]
    total: Agreement
    codes: dict[str, Agreement]  # by id


class ChecksNeeded(TypedDict):
    more: int | None
    neediest: str  # the code or net that needs them
    widest: float  # of the corrected intervals
    out_of_reach: int


class SuggestedTheme(TypedDict):
    label: str
    people: int
    examples: list[str]
    rows: list[int]


class ProposedPart(TypedDict):
    label: str
    vector: str


class PreviewedCode(TypedDict):
    id: str
    people: int
    share: float
    unread: int  # its distinct answers, but for those that the person has placed
    answers: list[ShownAnswer]  # the first of those
    gists: list[str]  # the clause of each that bears on the code, if the encoder read them


class Preview(TypedDict):
    codes: list[PreviewedCode]  # each new one
    left_out: list[ShownAnswer]  # answers that a new code would otherwise hold


class Publication(TypedDict):
    folder: str
    command: str
    python: str
    report: bool
    address: str  # of the report


class Token(TypedDict):
    token: str


class Refusal(TypedDict):
    error: str
