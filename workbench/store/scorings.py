"""What the coder said of each text column, as it is stored."""

import numpy as np
from scipy.sparse import csr_array

from surveytopics.analysis.coders.coder import Stored
from surveytopics.analysis.codings.scoring import Predictions, Scoring
from surveytopics.analysis.estimation.evidence import EqualParts, Evidence, MixtureEvidence, Proportions, Scores
from surveytopics.analysis.estimation.mention_clauses import MentionClauses
from surveytopics.analysis.estimation.regrouped import Regrouped


def stored_scoring(scoring: Scoring) -> Stored:
    evidence, predictions = scoring.evidence, scoring.predictions
    return {
        **_stored_evidence(evidence),
        "mentions": None if evidence.mentions is None else stored_flags(evidence.mentions),
        "clauses": evidence.clauses and _stored_clauses(evidence.clauses),
        "predictions": predictions
        and {"probabilities": predictions.probabilities, "mentions": stored_flags(predictions.mentions)},
    }


def restored_scoring(stored: Stored) -> Scoring:
    mentions, clauses, predictions = stored["mentions"], stored["clauses"], stored["predictions"]
    common: Stored = {
        "mentions": mentions and restored_flags(mentions),
        "clauses": clauses and _restored_clauses(clauses),
    }
    return Scoring(
        _restored_evidence(stored, common),
        predictions and Predictions(predictions["probabilities"], restored_flags(predictions["mentions"])),
    )


def _restored_evidence(stored: Stored, common: Stored) -> Evidence:
    match stored["kind"]:
        case "mixture":
            return MixtureEvidence(stored["likelihoods"], stored["of_answer"], stored["shares"], **common)
        case "proportions":
            return Proportions(stored["scores"], lambda: stored["proportions"], **common)
        case "equal parts":
            return EqualParts(**common)
        case "regrouped":
            inner = _restored_evidence(stored["inner"], {})
            return Regrouped(inner, restored_flags(stored["heirs"]), stored["moved"], stored["leads"], **common)
    return Scores(stored["values"], **common)


def stored_flags(flags: np.ndarray) -> Stored:
    return {"bits": np.packbits(np.asarray(flags, bool), axis=1), "columns": flags.shape[1]}


def restored_flags(stored: Stored) -> np.ndarray:
    return np.unpackbits(stored["bits"], axis=1, count=stored["columns"]).view(bool)


def _stored_evidence(evidence: Evidence) -> Stored:
    match evidence:
        case MixtureEvidence():
            arrays = {"likelihoods": evidence.likelihoods, "of_answer": evidence.of_answer}
            return {"kind": "mixture", **arrays, "shares": evidence.pooled_shares}
        case Proportions():
            return {"kind": "proportions", "scores": evidence.scores, "proportions": evidence.probabilities()}
        case EqualParts():
            return {"kind": "equal parts"}
        case Regrouped():
            routes = {"heirs": stored_flags(evidence.heirs), "moved": evidence.moved, "leads": evidence.leads}
            return {"kind": "regrouped", "inner": _stored_evidence(evidence.inner), **routes}
    assert isinstance(evidence, Scores)
    return {"kind": "scores", "values": np.asarray(evidence.values)}


def _stored_clauses(clauses: MentionClauses) -> Stored:
    numbers = clauses.numbers
    table = {"numbers": numbers.data, "codes": numbers.indices, "starts": numbers.indptr, "columns": numbers.shape[1]}
    return {"texts": clauses.texts, **table, "of_answer": clauses.of_answer}


def _restored_clauses(stored: Stored) -> MentionClauses:
    shape = len(stored["starts"]) - 1, stored["columns"]
    numbers = csr_array((stored["numbers"], stored["codes"], stored["starts"]), shape)
    return MentionClauses(stored["texts"], numbers, stored["of_answer"])
