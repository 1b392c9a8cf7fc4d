"""Where the American National Election Studies keep each variable, from their codebooks."""

from collections.abc import Mapping
from dataclasses import dataclass

_RACES = {1: "White", 2: "Black", 3: "Hispanic", 4: "Asian", 5: "Native American or other", 6: "Multiple"}
_RACES_2016 = _RACES | {3: "Asian", 4: "Native American or other", 5: "Hispanic"}
RACES = tuple(_RACES.values())
GENDERS = {1: "Man", 2: "Woman", 3: "Other"}
PARTIES = {1: "Democrat", 2: "Democrat", 3: "Democrat", 4: "Independent"} | dict.fromkeys((5, 6, 7), "Republican")
AGE_GROUPS = {"18-34": 18, "35-50": 35, "51-64": 51, "65+": 65}  # with the first age in each
SPANISH = 2


@dataclass(frozen=True)
class Wave:
    """The interview before or after the election."""

    name: str
    weight: str
    language: str


@dataclass(frozen=True)
class Layout:
    """One year's variable names."""

    workbook: str
    id: str
    pre: Wave
    post: Wave
    stratum: str
    psu: str
    problem: str  # the single most important problem
    mentions: tuple[str, str, str]
    gender: str
    age: str
    race: str
    races: Mapping[int, str]
    state: str
    party: str


LAYOUTS = {
    2016: Layout(
        workbook="anes_timeseries_2016_redacted_openends.xlsx",
        id="V160001_orig",  # The workbook holds these ids, although it heads them V160001.
        pre=Wave("pre-election", "V160101", "V164007"),
        post=Wave("post-election", "V160102", "V165007"),
        stratum="V160201",
        psu="V160202",
        problem="V162122a",
        mentions=("V162116a", "V162118a", "V162120a"),
        gender="V161342",
        age="V161267",
        race="V161310x",
        races=_RACES_2016,
        state="V163001b",
        party="V161158x",
    ),
    2020: Layout(
        workbook="anes_timeseries_2020_redactedopenends_excel_20211118.xlsx",
        id="V200001",
        pre=Wave("pre-election", "V200010a", "V201001"),
        post=Wave("post-election", "V200010b", "V202001"),
        stratum="V200010d",
        psu="V200010c",
        problem="V202211",
        mentions=("V202205", "V202207", "V202209"),
        gender="V201600",
        age="V201507x",
        race="V201549x",
        races=_RACES,
        state="V203001",
        party="V201231x",
    ),
    2024: Layout(
        workbook="anes_timeseries_2024_redactedopenends_excel_20250923.xlsx",
        id="V240001",
        pre=Wave("pre-election", "V240107a", "V241001"),
        post=Wave("post-election", "V240107b", "V242002"),
        stratum="V240107d",
        psu="V240107c",
        problem="V242171",
        mentions=("V242165", "V242167", "V242169"),
        gender="V241550",  # Sex. The paper questionnaire did not ask gender, V241551.
        age="V241458x",
        race="V241501x",
        races=_RACES,
        state="V243001",
        party="V241227x",
    ),
}
