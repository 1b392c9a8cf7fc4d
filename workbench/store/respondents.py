"""The respondents and their design, as they are stored."""

from dataclasses import replace

from surveytopics.analysis.coders.coder import Stored
from surveytopics.preprocess.design import Design, Replicates, Stage
from surveytopics.preprocess.respondents import Respondents, Source


def stored_respondents(stacked: Respondents) -> Stored:
    """All but the statuses have an entry for each input row."""
    people = stacked.column(0)
    design, replicates, source = people.design, people.design.replicates, people.source
    return {
        "ids": people.ids,
        "texts": {name: stacked.column(place).main_text for place, name in enumerate(stacked.text_columns)},
        "status": stacked.status,
        "covariates": people.covariates,
        "design": {
            "weights": design.weights,
            "strata": design.strata,
            "psus": design.psus,
            "sampling_fractions": design.sampling_fractions,
            "lonely_psu": design.lonely_psu,
            "replicates": replicates and _stored_replicates(replicates),
            "later_stages": {
                str(number): {"strata": stage.strata, "units": stage.units, "fractions": stage.sampling_fractions}
                for number, stage in enumerate(design.later_stages, 2)
            },
            "row_ranks": design.row_ranks,
        },
        "source": {
            "population": source.population,
            "synthetic": source.synthetic,
            "columns": source.columns,
            "options": source.options,
            "checksums": source.checksums,
            "notes": source.notes,
            "labels": source.labels,
        },
    }


def _stored_replicates(replicates: Replicates) -> Stored:
    return {
        "method": replicates.method,
        "weights": replicates.weights,
        "factors": replicates.factors,
        "around_estimate": replicates.around_estimate,
        "degrees_of_freedom": replicates.degrees_of_freedom,
    }


def restored_respondents(stored: Stored) -> Respondents:
    design, replicates, source = stored["design"], stored["design"]["replicates"], stored["source"]
    if replicates is not None:
        names = ("method", "weights", "factors", "around_estimate", "degrees_of_freedom")
        replicates = Replicates(*(replicates[name] for name in names))
    later_stages = design.get("later_stages", {})  # Format 1 has neither these nor ranks.
    design = Design(
        design["weights"],
        design["strata"],
        design["psus"],
        design["sampling_fractions"],
        design["lonely_psu"],
        replicates,
        tuple(Stage(each["strata"], each["units"], each["fractions"]) for each in later_stages.values()),
        design.get("row_ranks"),
    )
    about = {name: source[name] for name in ("population", "synthetic", "columns", "options", "checksums", "notes")}
    source = Source(**about, labels=source.get("labels", {}))
    ids, texts, first = stored["ids"], stored["texts"], next(iter(stored["texts"]))
    people = Respondents(
        ids, texts[first], (first,), stored["status"][: len(ids)], design, stored["covariates"], source
    )
    return replace(people.with_texts(texts), status=stored["status"])
