"""A fit beside people's codes: samples to check, and what the codes show."""

import pandas as pd

from surveytopics.analysis.estimation.groups import Columns
from surveytopics.analysis.estimation.measures import Sums
from surveytopics.analysis.human import accuracy, sampling
from surveytopics.analysis.human.columns import SheetSource
from surveytopics.analysis.pipeline.result import Result
from surveytopics.analysis.tables import validation


class Checking:
    _result: Result

    def check_sample(self, size: int = 300, seed: int = 0) -> pd.DataFrame:
        """A sheet of answers for a person to code, drawn with known chances from those that nobody has coded.

        Parameters
        ----------
        size, seed
            How many answers. With several text columns respondents are drawn, and the size is met only roughly.
            The same fit, size and seed give the same sheet.

        Examples
        --------
        >>> sheet = fit.check_sample(100)
        """
        return sampling.check_sample(self._result.coding, self._result.human_codes, size, seed)

    def accuracy(self) -> pd.DataFrame:
        """The machine's precision, recall and F1 for each code, on coded answers that were left out of its learning.

        Examples
        --------
        >>> table = fit.with_check(fit.check_sample(100).assign(code="water")).accuracy()
        """
        return accuracy.accuracy(self._result.coding)

    def agreement(self) -> pd.DataFrame:
        """F1 and Cohen's kappa for each code, between any two sheets that code some of the same answers.

        Examples
        --------
        >>> sheet = fit.check_sample(100)
        >>> table = fit.with_check(sheet.assign(code="1"), sheet.assign(code="1|2")).agreement()
        """
        return accuracy.agreement(self._result.human_codes, self._result.coder.frame)

    def checks_needed(
        self, width: float, by: Columns | None = None, *, of: str = "mentions", sums: Sums | None = None
    ) -> pd.DataFrame:
        """How many more checks would bring each corrected share's interval to a width.

        Parameters
        ----------
        width
            From end to end: 0.04 is ±2 points. `more_checks` is empty if the `narrowest` possible interval is wider.
        by, of, sums
            As in `shares`.

        Examples
        --------
        >>> table = fit.with_check(fit.check_sample(100).assign(code="1")).checks_needed(0.1)
        """
        coding = self._result.coding
        return accuracy.checks_needed(coding.measure(of, sums, coding.checked_columns), width, by)

    def validation_sample(self, size: int = 300, seed: int = 0) -> pd.DataFrame:
        """A sheet for `validate` alone, stratified by main topic so that each topic's precision can be measured.

        Parameters
        ----------
        size, seed
            As in `check_sample`.

        Examples
        --------
        >>> sheet = fit.validation_sample(100)
        """
        return validation.validation_sample(self._result.coding, size, seed)

    def validate(self, coded: SheetSource, *, width: float | None = None) -> validation.Validation:
        """A person's `agreement` with the machine, `kappa`, their `confusion`, and a `table` of corrected shares.

        Parameters
        ----------
        coded
            A filled sheet, or its file. One without `chance` is taken to be stratified by topic.
        width
            Adds `more_checks` to the table, as in `checks_needed`.

        Examples
        --------
        >>> table = fit.validate(fit.check_sample(100).assign(code="1")).table
        """
        return validation.validate(self._result, coded, width)
