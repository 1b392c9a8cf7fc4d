"""Tables as LaTeX, in which every cell stays text."""

import pandas as pd

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # after a row's \\ they would be its options
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "×": r"$\times$"}
)
_PERCENTAGES = {"share", "share_1", "share_2", "difference", "weighted_share", "found_again", "seed_found_again"}
# A printed table has no room for these. The first three go into its note.
_LEFT_OUT = ("estimator", "interval", "flag", "n_eff", "deff", "df", "answer_rate", "coded_by")
_LEFT_OUT_ENDS = ("lower_1", "upper_1", "lower_2", "upper_2")
_SOURCES = {
    "design": "are design-based",
    "model": "come from the model, not the design",
    "posterior": "come from the posterior, and ignore the design",
}
_PAGE_ROWS = 40


def to_latex(table: pd.DataFrame) -> str:
    """A table as LaTeX, with its note. It needs the package booktabs, and beyond 40 rows longtable too.

    Parameters
    ----------
    table
        Any table of a fit.

    Examples
    --------
    >>> latex = st.to_latex(fit.shares(by="party"))
    """
    columns = _columns(table)
    alignment = "".join("r" if is_number else "l" for _, _, is_number in columns)
    header = " & ".join(heading for heading, _, _ in columns)
    rows = [" & ".join(cells) + r" \\" for cells in zip(*(cells for _, cells, _ in columns), strict=True)]
    top, note = [r"\toprule", header + r" \\", r"\midrule"], rf"{{\footnotesize {_note(table)}\par}}"
    if len(rows) > _PAGE_ROWS:
        lines = [rf"\begin{{longtable}}{{{alignment}}}", *top, r"\endhead", *rows, r"\bottomrule", r"\end{longtable}"]
        return "\n".join([*lines, note, ""])
    lines = [rf"\begin{{tabular}}{{{alignment}}}", *top, *rows, r"\bottomrule", r"\end{tabular}\par\smallskip"]
    return "\n".join([r"\begin{table}[htbp]", r"\centering", *lines, note, r"\end{table}", ""])


def _columns(table: pd.DataFrame) -> list[tuple[str, list[str], bool]]:
    """Each column's heading, its cells, and whether they are numbers."""
    # A table by groups repeats its levels under the grouping column's own name.
    repeated = [name for name in table.columns[2:] if "level" in table and table[name].equals(table["level"])]
    repeated = [name for name in repeated if name != "level"]
    of_shares, has_interval = not _PERCENTAGES.isdisjoint(table.columns), {"lower", "upper"} <= set(table.columns)
    scaled = _PERCENTAGES | ({"se", "lower", "upper"} if of_shares else set())
    columns = []
    for name, column in table.items():
        unit = r" (\%)" if name in scaled else ""
        if name in (*_LEFT_OUT, *_LEFT_OUT_ENDS, *repeated) or (name == "upper" and has_interval):
            continue
        if name == "lower" and has_interval:
            ends = zip(column, table["upper"], table.get("flag", [""] * len(table)), strict=True)
            cells = [
                f"{_cell(low, of_shares)} to {_cell(high, of_shares)}" + (r"\rlap{$^\dagger$}" if flag else "")
                for low, high, flag in ends
            ]
            columns.append((r"95\% interval", cells, True))
        else:
            cells = [r"$<$0.001" if name == "p_value" and v < 0.001 else _cell(v, name in scaled) for v in column]
            columns.append((_escaped(name) + unit, cells, column.dtype.kind in "iuf"))
    return columns


def _cell(value: object, as_percentage: bool) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return (f"{100 * value:z.1f}" if as_percentage else f"{value:z.3f}").replace("-", "$-$")
    return _escaped(value)


def _note(table: pd.DataFrame) -> str:
    found = {name: [value for value in table[name].unique() if value] for name in _LEFT_OUT[:3] if name in table}
    sentences = [table.attrs.get("note", ""), table.attrs.get("caution", "")]
    if table.attrs.get("measure") == "mentions":
        sentences.append("They count every mention, so they can add up to more than 100%.")
    sentences += [f"{estimator.capitalize()} estimates." for estimator in found.get("estimator", [])]
    sentences += [f"Intervals {_SOURCES[kind]}, given the topics." for kind in found.get("interval", [])]
    flags = rf" $^\dagger$Treat with care: {_escaped(', '.join(found['flag']))}." if found.get("flag") else ""
    return _escaped(" ".join(filter(None, sentences))) + flags


def _escaped(value: object) -> str:
    printable = "".join(character if character.isprintable() else " " for character in str(value))
    return printable.strip().translate(_ESCAPES)
