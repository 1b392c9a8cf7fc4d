"""The rows of a table whose topics independent searches do not find again. Only the paper's model measures that."""

import numpy as np
import pandas as pd

from surveytopics.models.nuts.convergence import STEADY


def is_unsteady(table: pd.DataFrame) -> np.ndarray:
    return (table["returns"] < STEADY).to_numpy() if "returns" in table else np.zeros(len(table), bool)


def unsteady_note(table: pd.DataFrame) -> str:
    """For a table that leaves without the fit's verdict."""
    labels = table["label"][is_unsteady(table)].unique() if "returns" in table else []
    named = "; ".join(f"“{label}”" for label in labels)
    return named and f"Do not publish the shares of topics that independent searches do not reliably find: {named}."
