"""The methods in words, written from the study's settings and the profile that ran."""

from collections.abc import Iterator

from ehr_assets.base.disclosure import SMALL, STEP
from ehr_assets.report import wording
from ehr_assets.report.findings import Findings
from ehr_assets.report.page import Block, Table, Text
from ehr_assets.report.wording import capital, listed, plural
from ehr_assets.study.analysis import ModelChoice, Profile
from ehr_assets.study.concepts import ANY_SYSTEM, Concept, Phenotype
from ehr_assets.study.features import Source
from ehr_assets.study.schema import PatientStudy, Study

MODELS = {
    "auto": "several models, each tuned, then combined and calibrated by inner validation",
    "logistic": "regularised logistic regression",
    "random_forest": "a random forest",
    "lightgbm": "gradient-boosted trees",
    "time_series_forest": "a forest on intervals of the series",
    "gru": "a recurrent network over visits",
    "attention": "self-attention trained on the next value, then cross-attention trained on the outcome",
}
LIMITS = {"at_least": "at least", "above": "above", "at_most": "at most", "below": "below"}


def methods(found: Findings) -> Iterator[Block]:
    study = found.study
    yield Text(" ".join(_design(study)), "Design")
    yield Text(" ".join(_predictors(found)), "Predictors")
    if not found.is_external:
        described = (_model(study, choice) for choice in study.models_for(found.profile))
        opening = "We fitted these" if found.model else "None could be fitted. The study asks for"
        yield Text(f"{opening}: {'; '.join(described)}.", "Models")
        if found.model:
            yield Text(" ".join(_validation(found)), "Validation")
        finished = f"{len(found.tables['window_sizes'])} of {plural(len(study.window_by_key), 'window')}"
        yield Text(f"{effort(study, found.profile)} Finished: {finished}.", "Effort")
    text = f"Intervals are 95%, from {study.effort(found.profile).bootstraps:,} bootstrap samples of patients."
    if found.disclosure.is_exact:
        text += " Counts are exact, small ones too: check them before this report is shared."
    else:
        text += (
            f" Counts of 1 to {SMALL} show as <={SMALL}, the others are "
            f"rounded to {STEP}, and shares of patients "
            "come from the rounded counts."
        )
    yield Text(text, "Reporting")
    if "phenotypes" in found.tables:
        counts = found.tables["phenotypes"].select("concept", "n_patients")
        rows = [
            (capital(study.label(name)), _meaning(study, name), found.disclosure.count(n))
            for name, n in counts.iter_rows()
        ]
        note = (
            "Patients are those in the whole extract with any such record. In a "
            "code, * stands for any characters and x for one."
        )
        yield Table("concepts", "Definitions", ["Concept", "Meaning", "Patients"], rows, None, note, 2)


def _design(study: PatientStudy) -> Iterator[str]:
    outcome = study.label(study.design.outcome)
    if cohort := study.cohort:
        yield (f"This is a cohort study of routine records, indexed at {wording.labelled(str(cohort.index), study)}.")
        yield f"The outcome is {outcome} after the index and {wording.horizon(study)}."
        if cohort.unless:
            yield f"It does not count in a patient who ever has {study.label(cohort.unless)}."
        if needs := cohort.follow_up.needs:
            age = cohort.follow_up.from_age
            yield (
                f"Every row needs a record of {study.label(needs)} "
                f"{'in the horizon' if age is None else f'at {age} or older'}."
            )
        else:
            grace = cohort.follow_up.grace
            yield (
                f"Follow-up ends with the recorded period, or else {f'{grace} after' if grace else 'at'} "
                "the last event."
            )
            yield (
                "Rows censored before the horizon's end are left out and the "
                "others weighted; death counts as no outcome."
            )
    elif design := study.case_control:
        controls, confirm = design.controls, design.confirm
        dates = f", recorded on {confirm.dates} dates within {confirm.within}" * (confirm.dates > 1)
        yield (
            f"This is a nested case-control study. A case has a first record of {outcome} at age {design.age}{dates}."
        )
        near = (f"{name.replace('_', ' ')} (within {limit})" for name, limit in controls.within.items())
        on = listed([*controls.same, *near])
        yield (f"Up to {controls.per_case} controls a case were drawn at random{f', matched on {on}' * bool(on)}.")
        active = (
            f"has an encounter within {controls.active_within} of"
            if controls.active_within
            else "is under follow-up at"
        )
        until = f"{controls.outcome_free} after it" if controls.outcome_free else "then"
        yield f"A control {active} the case's onset, and has no record of the outcome until {until}."
    if rules := [wording.labelled(str(rule), study) for rule in study.design.eligibility]:
        yield (f"Eligibility is judged at the cutoff: {'; '.join(rule[0].lower() + rule[1:] for rule in rules)}.")


def _predictors(found: Findings) -> Iterator[str]:
    study, features = found.study, found.study.features
    names = ["age", "sex", *(name.replace("_", " ") for name in features.attributes)]
    sources = "; ".join(_source(study, source) for source in features.sources)
    yield (
        f"The window is {found.window}. Models may use "
        f"{listed(names)}{f', and these records: {sources}' * bool(sources)}."
    )
    if features.smooth:
        yield f"We smoothed {listed(map(study.label, features.smooth))} by local regression, after the cut."
    if grid := features.series:
        gaps = ", with inner gaps interpolated" * grid.interpolate
        yield (
            f"Series hold {listed(map(study.label, grid.measures))} in steps of "
            f"{'one ' * isinstance(grid.step, str)}{grid.step}{gaps}."
        )
    yield "A code that is not recorded counts as absent, and no row is dropped for a missing predictor."


def _source(study: PatientStudy, source: Source) -> str:
    name = study.label(source.concept) if source.concept else f"{source.domain} {'groups' if source.group else 'codes'}"
    look_back = {"window": "", "ever": "; at any earlier time"}.get(str(source.look_back), f"; over {source.look_back}")
    return f"{name} ({', '.join(source.wanted)}{look_back})"


def _model(study: PatientStudy, choice: ModelChoice) -> str:
    parts = [MODELS.get(choice.model, "a neural network on the series")]
    if choice.model == "baseline":
        parts = [f"logistic regression on {wording.baseline(study)}"]
    parts += ["on the flattened series"] * bool(choice.input) + ["tuned by Hyperband"] * choice.tune
    parts += [f"on the best {choice.select} features by information gain"] * bool(choice.select)
    parts += [f"{name} {value}" for name, value in choice.settings.items()]
    return f"{choice.title} ({', '.join(parts)})"


def _validation(found: Findings) -> Iterator[str]:
    study, plan = found.study, found.study.validation_for(found.profile)
    folds = f"{plan.n_folds}-fold cross-validation" + f", repeated {plan.repeats} times" * (plan.repeats > 1)
    if plan.rolling_origin:
        yield (
            "Each calendar year was tested with models trained on the rows indexed "
            f"{plural(study.lag_years, 'year')} before it,"
        )
        yield "so a patient may be in both. Results are pooled over the test years."
    elif plan.hold_out:
        yield f"We held out {plan.hold_out:.0%} of patients for testing."
        if plan.n_folds:
            yield f"The rest went into {folds}, and a test score is the mean over the folds' models."
    else:
        yield f"We used {folds}, split by patient, and averaged the metrics over folds."
    yield "Preprocessing, feature selection, tuning and thresholds used training rows only."
    if plan.averages_folds:
        yield "The leading model was chosen on those same folds, which flatters it a little."
    else:
        yield "The leading model was chosen by validation within the training rows."


def effort(study: Study, profile: Profile) -> str:
    """What the profile ran, set against the full protocol."""
    ran, full = study.effort(profile), study.effort("paper")
    plan, full_plan = study.validation_for(profile), study.validation_for("paper")
    models, all_models = study.models_for(profile), study.models_for("paper")
    cuts = [
        f"{noun} {f'from {whole:,} ' if whole else ''}to {given or 'all'}"
        for noun, given, whole in (
            ("models", len(models), len(all_models)),
            ("folds", plan.n_folds, full_plan.n_folds),
            ("repeats", plan.repeats, full_plan.repeats),
            ("test years", ran.origins, full.origins),
            ("reference curves", ran.references, full.references),
            ("values in each experiment", ran.experiment_points, full.experiment_points),
            ("splits in each experiment", ran.experiment_splits, full.experiment_splits),
            ("a network's epochs", ran.epochs, full.epochs),
            (
                "bootstrap samples",
                ran.bootstraps,
                full.bootstraps if isinstance(study, PatientStudy) else ran.bootstraps,
            ),
        )
        if given != whole
    ]
    if profile == "paper":
        return "The paper profile ran, which is the full protocol."
    search = ", and ran no Hyperband search" * (any(choice.tune for choice in all_models) and not ran.tune)
    limits = f" It cut {listed(cuts)}." * bool(cuts)
    return f"The quick profile ran. It tuned each model less than the full protocol does{search}.{limits}"


def _meaning(study: PatientStudy, name: str) -> str:
    if name in study.phenotypes:
        return capital(_phenotype(study, study.phenotypes[name]))
    concept = study.concept(name)
    return capital(_concept(concept)) if concept else "From the patient table or quality control"


def _concept(concept: Concept) -> str:
    def codes(by_system: dict[str, tuple[str, ...]]) -> list[str]:
        return [
            f"{'codes' if system == ANY_SYSTEM else system} {', '.join(each)}" for system, each in by_system.items()
        ]

    parts = [f"the built-in measure {concept.measure.replace('_', ' ')}"] if concept.measure else []
    parts += [f"{str(concept.derived).upper()} from same-day measures"] * bool(concept.derived) + codes(concept.codes)
    parts += [f"names with {listed(concept.names, 'or')}"] * bool(concept.names)
    parts = parts or [f"any {concept.domain}"]
    parts += [f"except {each}" for each in codes(concept.except_)]
    parts += [
        f"{words} {getattr(concept, key):g}" for key, words in LIMITS.items() if getattr(concept, key) is not None
    ]
    parts += [f"in {concept.unit}"] * bool(concept.unit)
    return "; ".join(parts + [f"with the result {listed(concept.texts, 'or')}"] * bool(concept.texts))


def _phenotype(study: PatientStudy, rule: Phenotype) -> str:
    def part(each: Phenotype) -> str:
        return _phenotype(study, each) if len(list(each.leaves())) == 1 else f"[{_phenotype(study, each)}]"

    parts = [study.label(rule.concept) + f" on {rule.dates} dates" * (rule.dates > 1)] if rule.concept else []
    parts += [*map(part, rule.all), *(f"no {part(each)}" for each in rule.none)]
    if rule.before:
        parts.append(" before ".join(map(study.label, rule.before)))
    if rule.any:
        parts.append(f"any of: {'; '.join(map(part, rule.any))}")
    return listed(parts)
