"""Which sections a result's report has, in the order of a paper."""

from collections.abc import Sequence
from typing import Any

from cutzoo.data.rules import Rule
from cutzoo.methods.printout import Printout
from cutzoo.posterior.summary import convergence_sentence
from cutzoo.present.contents import member, methods_of, posterior_summary, versions
from cutzoo.present.plots import figures
from cutzoo.present.report import markers, patients
from cutzoo.present.report.page import Block, Section

DIAGNOSTIC_PLOTS = ("trace", "pareto_k")
CHOSEN_TO_DIFFER = (
    "These are unadjusted, and the groups were chosen to differ in these same rows: expect a "
    "smaller gap between them in new patients."
)
LEFT_TO_AUTHORS = (
    "REMARK also asks for what no data file holds: the hypotheses (item 1); the patients' source "
    "and treatments (2, 3); the specimens and the assay (4, 5); the design, end points, candidate "
    "variables and sample size (6 to 9); and the discussion (19, 20)."
)


def sections_of(
    result: Any, printout: Printout, times: Sequence[float] | None, verdict: bool
) -> list[Section]:
    cohort = member(result, "cohort")
    rules: Sequence[Rule] = () if member(result, "prior_only") else member(result, "rules") or ()
    seed = member(result, "seed")
    # First, because it checks `times`.
    survival = patients.survival_blocks(cohort, rules, times) if cohort else []
    # A rule that was fixed before these rows were seen has no apparent effect to warn of.
    searched = () if member(result, "rules_were_searched") is False else rules
    if searched:
        survival.append(CHOSEN_TO_DIFFER)
    drawn = figures(result)
    diagnostics: list[Block] = [each for each in drawn if each.kind in DIAGNOSTIC_PLOTS]
    # An assessment has its verdict already; its rule and effects are its step model's.
    asks_verdict = member(result, "verdict") is None
    model = result if asks_verdict else result.fits["step"]
    if summary := posterior_summary(model):
        printed = any(table.name == summary.name for table in printout.tables)
        sentence = convergence_sentence(summary.frame, model.idata)
        diagnostics = [sentence, *([] if printed else [summary]), *diagnostics]
    methods = [paragraph] if (paragraph := methods_of(result)) else []
    software = ", ".join(f"{name} {number}" for name, number in versions(model).items())

    sections = [
        Section("Results", printout.blocks, remark="11, 16, 17"),
        markers.verdict_section(cohort, rules if asks_verdict else (), seed, verdict),
        Section("If there is a step", [] if asks_verdict else model.printout().blocks),
        Section("Figures", [each for each in drawn if each.kind not in DIAGNOSTIC_PLOTS]),
        Section("Patients", patients.flow_blocks(cohort) if cohort else [], remark="12"),
        markers.distribution_section(cohort, rules),
        markers.effects_section(cohort, searched),
        Section("Survival at fixed times", survival, remark="15"),
        markers.assumptions_section(cohort, rules),
        Section("Diagnostics", diagnostics),
        Section("Methods", [*methods, *([LEFT_TO_AUTHORS] if rules else [])], remark="10, 11"),
        Section(
            "Versions and seed", [f"{software}.", *([] if seed is None else [f"Seed {seed}."])]
        ),
    ]
    return sections if rules else [section._replace(remark="") for section in sections]
