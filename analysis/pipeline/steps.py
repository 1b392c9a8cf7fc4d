"""The order of a fit: prepare, frame, teach, score, check. The API, commands, notebooks and page share it."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from surveytopics.analysis.codebook import Codebook, Entry
from surveytopics.analysis.coders import method_for, searched
from surveytopics.analysis.coders.anchored import AnchoredCoder, refuse_bare_topics
from surveytopics.analysis.coders.coder import Coder
from surveytopics.analysis.coders.derived import reader_of
from surveytopics.analysis.coders.deriving import derived
from surveytopics.analysis.coders.first_codes import FirstCodes
from surveytopics.analysis.coders.given import GivenCodes
from surveytopics.analysis.coders.inheriting import pooled, teaching_below
from surveytopics.analysis.coders.layered import Foundation, LayeredCoder
from surveytopics.analysis.coders.layering import completed, layered
from surveytopics.analysis.coders.paper import PaperCoder
from surveytopics.analysis.coders.semantic.frames import encoder_for
from surveytopics.analysis.coders.taught import TaughtCoder
from surveytopics.analysis.coders.teacher import Lesson, Teacher
from surveytopics.analysis.coders.themes import ThemeCoder, needs_encoder
from surveytopics.analysis.coders.tone.teaching import ToneTeacher
from surveytopics.analysis.coders.topic_model import TopicModel, refuse_answers_by_topics
from surveytopics.analysis.codings.human_codes import Coded, HumanCodes
from surveytopics.analysis.codings.scoring import Scoring
from surveytopics.analysis.estimation.evidence import Scores
from surveytopics.analysis.estimation.hierarchy import fit_regression
from surveytopics.analysis.human.code_columns import frame_of_labels
from surveytopics.analysis.human.columns import SheetSource, read_cells_of
from surveytopics.analysis.human.sheets import labels_in, read_sheets, refuse_too_many_sheets
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.analysis.inputs.clause_vectors import PinnedEncoder, Reader, Reading
from surveytopics.analysis.inputs.cleaning_notes import cleaning_notes
from surveytopics.analysis.inputs.settings import Settings
from surveytopics.analysis.inputs.stages import Stages
from surveytopics.analysis.language_model.options import LanguageModel
from surveytopics.analysis.pipeline import teaching
from surveytopics.analysis.pipeline.asking import ask
from surveytopics.analysis.pipeline.counting import count_codes, refuse_search
from surveytopics.analysis.pipeline.halves import home_gains, search_at_home
from surveytopics.analysis.pipeline.origins import stamped
from surveytopics.analysis.pipeline.preparing import Prepared, cleaning_for, prepare, respondents_for
from surveytopics.analysis.pipeline.result import Result, Run, column_starts, fitted_part, score_columns
from surveytopics.analysis.pipeline.toning import toned
from surveytopics.models.parallel import one_blas_thread
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.questions import QUESTION
from surveytopics.preprocess.respondents import Respondents
from surveytopics.preprocess.survey import Survey
from surveytopics.preprocess.text.encoder import default_encoder
from surveytopics.preprocess.text.encoder_files import EncoderUnavailableError

if TYPE_CHECKING:
    import xarray as xr

type Sheets = Sequence[SheetSource]


@dataclass(frozen=True, eq=False)
class Framed:
    """A frame, before anyone has taught it."""

    settings: Settings  # as they are recorded: without the encoder, if that could not be fetched
    prepared: Prepared
    coder: Coder | None  # None if the frame can code nothing untaught
    frame: Codebook  # with any derived codes, which the `coder` lacks
    first: Foundation | None = None  # a language model's or another tool's codes, if the teaching is on top of those

    @classmethod
    def of(cls, result: Result) -> Self:
        """For going on from a fit, whose coder the learner starts from."""
        coder, covariates = result.coder.underlying, result.regression.covariates if result.regression else None
        untaught = coder if coder.finds_topics and coder.has_other and teaching.is_applicable(coder.frame) else None
        frame = result.coder.frame
        settings = replace(result.run.settings, topics="auto", codebook=frame, inference="mode")
        prepared = Prepared(result.respondents, result.answers, covariates)
        if isinstance(coder, LayeredCoder):
            return cls(settings, prepared, None, frame, coder.foundation)
        return cls(settings, prepared, coder.untaught if isinstance(coder, TaughtCoder) else untaught, frame)

    def under(self, settings: Settings) -> Self:
        """From that of their underlying codes. The given codes keep their order, as sheets' numbers rely on it."""
        given, fitted = settings.frame or self.frame, {code.id: code for code in self.frame.entries}
        entries, uncounted = (tuple(fitted.pop(e.id, e) for e in own) for own in (given.entries, given.uncounted))
        return replace(self, settings=settings, frame=Codebook((*entries, *fitted.values()), True, uncounted))


class Pipeline:
    """For one survey. Each step is kept until its input changes, so the page can run it again after every edit."""

    def __init__(self, people: Respondents, seed: int, by: Sequence[str] = (), stages: Stages | None = None) -> None:
        if not isinstance(seed, int) or seed < 0:
            raise InputError(f"The seed is {seed!r}, but must be a whole number from 0.")
        self._people, self._seed, self._stages = people, seed, stages or Stages()
        names = [str(people.covariate(name).name) for name in by]
        if len(people.text_columns) > 1:  # each column is measured by itself, so the question is none of its groups
            names = [name for name in names if name != QUESTION]
        elif people.questions is not None:
            names.insert(0, QUESTION)
        self._by = tuple(dict.fromkeys(names))
        self._earlier: Coder | None = None  # of a fit that this one goes on from, whose encoder it keeps
        self._founded: Framed | None = None  # of such a fit, if its codes cannot be made again here
        self._without_encoder = ""  # why, once it could not be fetched
        self._kept: dict[str, list[tuple[Any, Any]]] = {}

    @classmethod
    def of(
        cls, settings: Settings, survey: Survey, seed: int, by: Sequence[str] = (), stages: Stages | None = None
    ) -> Self:
        return cls(respondents_for(settings, survey, by), seed, by, stages)

    @classmethod
    def after(cls, result: Result) -> Self:
        """For the respondents of a fit, which may have been stored."""
        people, source = result.in_every_column, result.respondents.source
        made_again = cleaning_notes(result.run.settings.frame, result.answers.corpus)
        people = replace(people, source=replace(source, notes=tuple(n for n in source.notes if n not in made_again)))
        pipeline = cls(people, result.run.seed, result.run.by)
        pipeline._earlier = result.coder
        if isinstance(result.coder.underlying, LayeredCoder):
            pipeline._founded = Framed.of(result)
        return pipeline

    @one_blas_thread
    def run(
        self,
        settings: Settings,
        coded: Sheets = (),
        checked: Sheets = (),
        codes: Sequence[str] = (),
        *,
        llm: LanguageModel | None = None,
        vet: bool = True,
    ) -> Result:
        """Any fit: of a method, the columns of `codes` or a language model, perhaps taught by the `coded` sheets.

        Sheets that never left the program need no `vet`.
        """
        if llm and codes:
            raise InputError("With --codes the answers are coded already. Leave out --llm or --codes.")
        refuse_too_many_sheets(len(coded) + len(checked))
        for sheet in [*checked, *(coded if llm else ())]:  # one that cannot be read must not cost a whole fit
            read_cells_of(sheet, "the sheet")
        below = _underlying(settings)
        if llm or (codes and (coded or below is not settings)):
            framed = self._asked(llm, below, coded) if llm else self._given(below, codes)
            return self.teach(framed if below is settings else framed.under(settings), coded, checked, vet=vet)
        if coded or self._founded or below is not settings:
            return self.teach(self.frame_to_teach(settings, coded, checked), coded, checked, vet=vet)
        if codes:
            prepared, coder, scoring = count_codes(settings, self._people, codes, self._stages)
            result = self._result(settings, prepared, coder, [scoring])
        else:
            result = self._score(self._frame(settings, settings))
        return self.check(result, checked, vet=vet, may_encode=True) if checked else result

    def prepare(self, settings: Settings) -> tuple[Settings, Prepared]:
        """The answers as the method takes them, and the settings that it can carry out."""
        method = method_for(settings)
        if method is AnchoredCoder:
            refuse_bare_topics(settings.frame)
        prepared = self._cleaned(settings)
        if method is ThemeCoder:
            prepared = self.encoded(settings, prepared)
        return self._feasible(settings), prepared

    def adopt(self, settings: Settings, trace: "xr.DataTree") -> Result:
        """A user's draws, in the place of the search and the sampler. Its intervals are their posterior's."""
        if method_for(settings) is not PaperCoder:
            raise InputError(f'Only method="paper" takes a trace, and this model\'s method is {settings.method!r}.')
        settings, prepared = self.prepare(settings)
        answers, regressors = prepared.first_column, prepared.regressors_for(topics=2)
        coder = PaperCoder.of_trace(settings, answers, regressors, trace)
        assert coder.draws is not None
        chains, draws, topics = coder.draws["posterior"]["topic_shares"].shape
        sampling = replace(settings.sampling, chains=chains, draws=draws)
        settings = replace(settings, topics=topics, intervals="posterior", inference="nuts", sampling=sampling)
        adopted = stamped(coder.labelled(answers), settings, prepared.respondents)
        return self._score(Framed(settings, prepared, adopted, adopted.frame))

    def frame_to_teach(self, settings: Settings, coded: Sheets = (), checked: Sheets = ()) -> Framed:
        """Codes that have keywords, or were found, are applied as in any fit, and the learner starts from that."""
        frame = settings.frame or frame_of_labels(labels_in([*coded, *checked], tone=settings.tone))
        if self._founded:
            return replace(self._founded, settings=settings, frame=replace(frame, complete=True))
        plain = teaching.untaught_settings(settings, frame.underlying)
        option = "--coded" if coded else "a codebook that has derived codes"
        refuse_search(settings, option, topics_allowed=plain.frame is not None and not frame.complete)
        rows = teaching.rows_with_a_code(coded, self._people, frame.flat)
        plain = teaching.admitting(plain, rows, self._cleaned(plain).respondents)
        refuse_answers_by_topics(len(self._cleaned(plain).answers), len(frame.flat.entries))
        if plain.frame is None:
            return Framed(settings, self._cleaned(plain), None, frame)
        return self._frame(settings, plain).under(settings)

    @one_blas_thread
    def teacher(self, framed: Framed) -> Teacher:
        """It reads the answers once, from the cache of vectors where it can."""
        answers, reader = framed.prepared.answers, self._reader(framed)
        if reader is None and framed.settings.embeddings is not False:
            answers = self.encoded(replace(framed.settings, codebook=None), framed.prepared).answers
            reader = answers.reading.reader if answers.reading else None
        first = self._keep("teacher", (answers, reader), lambda: Teacher.of(answers, reader, framed.coder), 1)
        if first.untaught is framed.coder:
            return first
        return self._keep("start", (first, framed.coder), lambda: first.starting_from(framed.coder), 1)

    def lesson(self, framed: Framed, human_codes: HumanCodes) -> Lesson:
        """Of the underlying codes. It is kept while only derived codes change."""
        teacher, (frame, coded) = self.teacher(framed), pooled(framed.frame, teaching_below(framed.frame, human_codes))
        return self._keep("lesson", (teacher, frame, _content(coded)), lambda: teacher.teach(frame, coded), 1)

    @one_blas_thread
    def teach(
        self, framed: Framed, coded: Sheets, checked: Sheets = (), earlier: Result | None = None, *, vet: bool = True
    ) -> Result:
        """The sheets add to the codes of any `earlier` fit, which is also the one that they were drawn from."""
        prepared, teacher = framed.prepared, self.teacher(framed)
        people = prepared.respondents

        def taught(human_codes: HumanCodes) -> Result:
            coder, scorings = self._taught_below(framed, human_codes)
            if framed.frame.is_derived:
                coder, scorings = derived(teacher, replace(framed.frame, complete=True), coder, scorings, human_codes)
            return self._result(framed.settings, prepared, coder, scorings, human_codes)

        def untaught_codes(rows: np.ndarray) -> np.ndarray:
            answers = teacher.texts.read(teacher.answers).take(np.searchsorted(teacher.answers.rows, rows))
            coder = taught(nobody).coder if framed.frame.is_derived else self.lesson(framed, nobody).coder
            return np.pad(np.asarray(coder.score(answers).mentions), ((0, 0), (0, len(framed.frame.uncounted))))

        nobody, at_the_draw = HumanCodes(), (lambda codes: (earlier or taught(codes)).codings) if vet else None
        before, machine = (earlier.human_codes, None) if earlier else (None, untaught_codes)
        human_codes = read_sheets(
            coded, checked, people, framed.frame.flat, before, at_the_draw, tone=framed.settings.tone, machine=machine
        )
        if vet:
            teaching.refuse_chosen(human_codes, prepared.answers, framed.frame, lambda: teacher)
        with self._stages("learning"):
            return taught(human_codes)

    def _taught_below(self, framed: Framed, human_codes: HumanCodes) -> tuple[Coder, Sequence[Scoring]]:
        """The coder of the underlying codes, and what it says of each text column."""
        teacher, frame, first = self.teacher(framed), framed.frame.underlying, framed.first
        starts = column_starts(framed.prepared.answers, framed.prepared.respondents)
        coded = teaching_below(framed.frame, human_codes)
        if first:
            key = teacher, first, frame, _content(coded)
            return self._keep("layered", key, lambda: layered(teacher, first, frame, coded, starts), 1)
        if framed.frame.is_derived and not len(coded.rows):  # Then the codes are those of a fit without sheets.
            plain = framed
            if framed.coder is None or len(framed.coder.frame.entries) < len(frame.entries):
                plain = self._frame(framed.settings, replace(framed.settings, codebook=frame))
            if plain.coder and np.array_equal(plain.prepared.answers.rows, teacher.answers.rows):
                return plain.coder, self._scorings(plain)
        lesson = self.lesson(framed, human_codes)
        return lesson.coder, self._keep("taught", lesson, lambda: teacher.scorings(lesson, starts), 1)

    def teach_more(self, result: Result, sheets: Sheets) -> Result:
        """The fit's codes, applied by a coder that has learnt from these sheets too."""
        coder = result.coder.underlying
        if not (isinstance(coder, TaughtCoder | LayeredCoder) or (coder.finds_topics and coder.has_other)):
            raise InputError(
                "This kind of fit cannot be taught. Fit the default method with `coded`, and this fit's codebook."
            )
        framed = Framed.of(result)
        return self.teach(self.frame_to_teach(framed.settings) if result.unscored else framed, sheets, earlier=result)

    def check(self, result: Result, sheets: Sheets, *, vet: bool = True, may_encode: bool = False) -> Result:
        """With further people's codes, which teach nothing. Only if it `may_encode` does this need the encoder."""
        coder, at_the_draw = result.coder, (lambda _: result.codings) if vet else None
        human_codes = read_sheets(
            [], sheets, result.respondents, coder.frame, result.human_codes, at_the_draw, tone=result.run.settings.tone
        )
        can_read = may_encode or result.run.settings.embeddings is False or result.answers.reading is not None
        if vet and can_read and coder.finds_topics and coder.has_other:
            teacher = cache(lambda: self.teacher(Framed.of(result)))
            teaching.refuse_chosen(human_codes, result.answers, coder.frame, teacher)
        return replace(result, human_codes=human_codes)

    def _asked(self, llm: LanguageModel, settings: Settings, coded: Sheets) -> Framed:
        """A language model codes the answers, under the codebook or under a frame that it drafts."""
        refuse_search(settings, "--llm", topics_allowed=settings.frame is None)
        plain = settings
        if coded and settings.frame:
            rows = teaching.rows_with_a_code(coded, self._people, settings.frame)
            plain = teaching.admitting(settings, rows, self._cleaned(settings).respondents)
        prepared = self._cleaned(plain)
        refuse_answers_by_topics(len(prepared.answers), len(settings.frame.entries) if settings.frame else 1)
        asked = ask(llm, settings, prepared, lambda: self._score(self._frame(plain, plain)), self._stages)
        framed = Framed(settings, prepared, None, asked.frame)
        with self._stages("learning"):
            codes = completed(self.teacher(framed), asked.codes).under(asked.frame, asked.parts)
        return replace(framed, first=Foundation(codes, asked.facts, asked.transcript))

    def _given(self, settings: Settings, columns: Sequence[str]) -> Framed:
        prepared, coder, scoring = count_codes(settings, self._people, columns, self._stages)
        mentions = np.asarray(scoring.evidence.mentions)
        codes = FirstCodes(coder.frame, mentions, np.zeros(len(mentions), np.int16), np.ones(len(mentions), bool))
        return Framed(settings, prepared, None, coder.frame, Foundation(codes, coder.facts))

    def _cleaned(self, settings: Settings) -> Prepared:
        """Keywords are protected in cleaning, so new ones need the answers to be read again."""

        def clean() -> Prepared:
            with self._stages("cleaning"):
                return prepare(settings, self._people)

        return self._keep("cleaned", cleaning_for(settings), clean)

    def encoded(self, settings: Settings, prepared: Prepared) -> Prepared:
        """With the vectors of the answers' clauses. If the encoder cannot be fetched and words will do, they do."""
        answers = prepared.answers
        if self._without_encoder or answers.reading is not None:
            return prepared
        try:
            encoder = self._keep("encoder", None, lambda: self._encoder(settings, answers))

            def read() -> Prepared:
                with self._stages("embedding"):
                    reading = Reading.to_fit(answers.texts, answers.corpus.lexicon, encoder)
                return replace(prepared, answers=replace(answers, reading=reading))

            return self._keep("encoded", answers, read)
        except EncoderUnavailableError as error:
            if settings.embeddings or reader_of(self._earlier) or (settings.frame and needs_encoder(settings.frame)):
                raise
            self._without_encoder = f"The answers were coded from their words alone, as --no-embeddings does. {error}"
            logging.getLogger("surveytopics").warning(self._without_encoder)
            return prepared

    def _encoder(self, settings: Settings, answers: Answers) -> PinnedEncoder:
        if reader := reader_of(self._earlier):
            return reader.encoder
        named = settings.embeddings if isinstance(settings.embeddings, str) else None
        with self._stages("embedding"):
            return encoder_for(
                settings.frame, named, default_encoder(answers.corpus.lexicon.cleaning.language, answers.texts)
            )

    def _reader(self, framed: Framed) -> Reader | None:
        """The one that the frame's coder has, or that a taught fit had for these very answers."""
        goes_on = self._founded or (self._earlier and framed.frame is self._earlier.frame)
        return reader_of(self._earlier if goes_on else framed.coder)

    def _feasible(self, settings: Settings) -> Settings:
        """The recorded settings must repeat the fit on any machine."""
        return replace(settings, embeddings=False) if self._without_encoder else settings

    def _frame(self, asked: Settings, settings: Settings) -> Framed:
        """The method finds its topics, or applies the frame of the `settings`."""
        settings, prepared = self.prepare(settings)
        coder = self._keep("coder", (settings, prepared), lambda: self._fitted(settings, prepared))
        return Framed(asked, prepared, coder, coder.frame)

    def _fitted(self, settings: Settings, prepared: Prepared) -> Coder:
        method, people = method_for(settings), prepared.respondents
        answers, given = fitted_part(method, prepared.answers, people), settings
        for (earlier, used), coder in self._kept.get("coder", ()):
            if used is prepared and settings.frame and earlier.frame:
                settings = replace(settings, codebook=_with_learnt_vectors(settings.frame, earlier.frame, coder.frame))
        with self._stages("topics"):
            coder = searched(settings, answers, self._seed)
        if isinstance(coder, TopicModel):
            if settings.inference == "nuts":
                regressors = prepared.regressors(coder)
                coder = coder.with_draws(settings, prepared.first_column, regressors, self._seed, self._stages)
            coder = coder.with_refits(answers, people.design, self._seed, self._stages)
            with self._stages("labels"):
                coder = coder.named(settings, answers)
        return stamped(coder, given, people)

    def _score(self, framed: Framed) -> Result:
        assert framed.coder is not None
        return self._result(framed.settings, framed.prepared, framed.coder, self._scorings(framed))

    def _scorings(self, framed: Framed) -> list[Scoring]:
        coder, answers, people = framed.coder, framed.prepared.answers, framed.prepared.respondents
        assert coder is not None
        with self._stages("scoring"):
            return self._keep("scored", coder, lambda: score_columns(coder, answers, people), 1)

    def _result(
        self,
        settings: Settings,
        prepared: Prepared,
        coder: Coder,
        scorings: Sequence[Scoring],
        human_codes: HumanCodes | None = None,
    ) -> Result:
        """With the notes on the way, any tones, and any hierarchical model of the main topics."""
        tone_teacher = self._tone_teacher(settings, prepared, coder) if settings.tone else None
        people, notes = prepared.respondents, cleaning_notes(settings.frame, prepared.answers.corpus)
        notes = [] if isinstance(coder.underlying, GivenCodes) else notes  # no code depends on the text
        if self._without_encoder:
            notes.append(self._without_encoder)
            coder = replace(coder, facts={**coder.facts, "without_encoder": self._without_encoder})
        people = people.noted(*(note for note in notes if note not in people.source.notes))
        run = Run(self._feasible(settings), self._seed, self._by, seconds=self._stages.seconds)
        result = Result(run, people, prepared.answers, coder, scorings, human_codes=human_codes or HumanCodes())
        result = self.with_home_gains(result)
        if tone_teacher:
            with self._stages("tones"):
                result = toned(result, tone_teacher)
        if prepared.covariates is None or (regressors := prepared.regressors(coder)) is None:
            return result
        with self._stages("regression"):
            coding, model = result.coding, result.topic_model
            evidence = Scores(coding.probabilities) if human_codes else coding.evidence  # people's codes stand
            priors = model.effect_priors(settings) if model else None
            regression = fit_regression(
                prepared.covariates,
                regressors,
                evidence.as_mixture(),
                coding.answers.weights,
                result.draws,
                paper=priors,
            )
        return replace(result, regression=regression)

    def with_home_gains(self, result: Result) -> Result:
        """With what its intervals need to allow for topics that were found in these very answers."""
        answers, people = result.answers, result.respondents
        if result.home_gains is not None or not (search := search_at_home(result.coder.underlying, answers, people)):
            return result
        if search.embeddings:
            answers = self.encoded(search, Prepared(people, answers, None)).answers
        with self._stages("halves"):
            gains = self._keep("gains", (search, answers.corpus), lambda: home_gains(search, answers), 1)
        return replace(result, home_gains=gains)

    def _tone_teacher(self, settings: Settings, prepared: Prepared, coder: Coder) -> ToneTeacher:
        """A coder that reads no vectors leaves it to the settings whether tones do."""
        answers, reader = prepared.answers, reader_of(coder)
        if reader is None and settings.embeddings is not False:
            reading = self.encoded(replace(settings, codebook=None), prepared).answers.reading
            reader = reading.reader if reading else None
        with self._stages("tones"):
            return self._keep("tones", (answers.corpus, reader), lambda: ToneTeacher.of(answers, reader), 1)

    def _keep[Made](self, step: str, key: object, make: Callable[[], Made], most: int = 2) -> Made:
        kept = self._kept.setdefault(step, [])
        found = next((pair for pair in kept if pair[0] == key), None) or (key, make())
        kept[:] = [found, *(pair for pair in kept if pair is not found)][:most]
        return found[1]


def _underlying(settings: Settings) -> Settings:
    frame = settings.frame
    return replace(settings, codebook=frame.underlying) if frame and frame.is_derived else settings


def _content(coded: Coded) -> tuple[bytes, ...]:
    return coded.rows.tobytes(), coded.mentions.tobytes(), coded.known.tobytes()


def _with_learnt_vectors(edited: Codebook, given: Codebook, learnt: Codebook) -> Codebook:
    """Learning a new code's vector is slow, and gives the same one after most changes of wording."""
    if not edited.complete or list(map(_meaning, edited.entries)) != list(map(_meaning, given.entries)):
        return edited
    found = {entry.id: entry for entry in learnt.entries}
    entries = (replace(own, vectors=found[own.id].vectors, joint=found[own.id].joint) for own in edited.entries)
    return replace(edited, entries=tuple(entries))


def _meaning(entry: Entry) -> tuple:
    wording = entry.read_as or entry.label, entry.description
    return entry.id, entry.keywords, entry.related, entry.joint, entry.vectors or wording
