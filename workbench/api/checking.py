"""A fit beside people's codes: samples to check, and what the codes show."""

import pandas as pd

from surveytopics.analysis.estimation.groups import Columns
from surveytopics.analysis.estimation.measures import Sums
from surveytopics.analysis.human import accuracy, agreement, sampling, second_coding
from surveytopics.analysis.human.columns import SheetSource
from surveytopics.analysis.human.draws import signed
from surveytopics.analysis.human.tone_cells import with_tone_column
from surveytopics.analysis.pipeline.result import Result
from surveytopics.analysis.tables import validation


class Checking:
    _fitted: Result

    def check_sample(self, size: int = 300, seed: int = 0, *, coder: str = "") -> pd.DataFrame:
        """A sheet of answers for a person to code, drawn with known chances from those that nobody has coded.

        Parameters
        ----------
        size, seed
            How many answers. With several text columns respondents are drawn, and the size is met only roughly.
            The same fit, size and seed give the same sheet.
        coder
            The name of the person who is to code it.

        Examples
        --------
        >>> sheet = fit.check_sample(100)
        """
        sheet = signed(sampling.check_sample(self._fitted.coding, self._fitted.human_codes, size, seed), coder)
        return with_tone_column(sheet, self._fitted.coding.has_tones)

    def blind_copy(self, coder: str, size: int | None = None, seed: int = 0) -> pd.DataFrame:
        """This fit's check for a further person to code, without anybody's codes.

        Parameters
        ----------
        coder
            That person's name. Answers that they have checked already are left out.
        size, seed
            For a random part of the check in place of all of it.

        Examples
        --------
        >>> sheet = fit.with_check(fit.check_sample(100).assign(code="water")).blind_copy("Bo", 50)
        """
        sheet = second_coding.blind_copy(self._fitted.coding, self._fitted.human_codes, coder, size, seed)
        return with_tone_column(sheet, self._fitted.coding.has_tones)

    def disagreements(self) -> pd.DataFrame:
        """A sheet of the answers on which people disagree. Fill in `code`, and give it to `with_check` to settle them.

        Until then, each person's codes count for an equal part of such an answer.

        Examples
        --------
        >>> sheet = fit.check_sample(100)
        >>> both = fit.with_check(sheet.assign(code="1", coder="Ann"), sheet.assign(code="1|2", coder="Bo"))
        >>> settled = both.with_check(both.disagreements().assign(code="1"))
        """
        sheet = second_coding.disagreements(self._fitted.coding, self._fitted.human_codes)
        return with_tone_column(sheet, self._fitted.coding.has_tones)

    def accuracy(self) -> pd.DataFrame:
        """The machine's precision, recall and F1 for each code, on coded answers that were left out of its learning.

        Examples
        --------
        >>> table = fit.with_check(fit.check_sample(100).assign(code="water")).accuracy()
        """
        return accuracy.accuracy(self._fitted.coding)

    def agreement(self) -> pd.DataFrame:
        """For each code and pair of people: Cohen's kappa, F1, and the `gap` between their shares with its interval.

        It is of their own codes, before any settling.

        Examples
        --------
        >>> sheet = fit.check_sample(100)
        >>> table = fit.with_check(sheet.assign(code="1"), sheet.assign(code="1|2")).agreement()
        """
        return agreement.agreement(self._fitted.coding, self._fitted.human_codes)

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
        coding = self._fitted.coding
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
        return validation.validation_sample(self._fitted.coding, size, seed)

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
        return validation.validate(self._fitted, coded, width)
