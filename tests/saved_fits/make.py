"""Save a small fit of each kind that has no file yet. Existing files are released: they stay."""

from pathlib import Path

import cutzoo as cz

FOLDER = Path(__file__).parent
SHORT = {"chains": 2, "draws": 50, "seed": 1}
GBCS = cz.load_dataset("gbcs").iloc[::5]
CUT, PLAIN = "Surv(time, event) ~ cut(nodes) + C(grade)", "Surv(time, event) ~ hormone"
U_SHAPE = "Surv(time, event) ~ cut(bmi) + age", cz.load_dataset("nafld1").iloc[:1500]
CURE = "Interval(left, right) ~ x1", cz.simulate_cure(100, seed=1)

KINDS = {
    "cutpoints": lambda: cz.fit_cutpoints(f"{CUT} + cut(age, n=2) * hormone", GBCS, **SHORT),
    "threshold": lambda: cz.assess_threshold(CUT, GBCS, **SHORT),
    "partition": lambda: cz.optimal_partition(CUT, GBCS, bootstrap=20, seed=1).with_comparisons(),
    "equal_hr": lambda: cz.equal_hr(*U_SHAPE, alpha=1, bootstrap=20, seed=1),
    "cross_validation": lambda: cz.cross_validate(CUT, GBCS, methods=["median"], repeats=2, seed=1),
    "rule_validation": lambda: cz.validate_rule("Surv(time, event) ~ cut(nodes, at=4)", GBCS),
    "groups": lambda: cz.compare_groups(PLAIN, GBCS),
    "lifetime": lambda: cz.fit_lifetime(PLAIN, GBCS, family="ew", **SHORT),
    "lifetime_mle": lambda: cz.fit_lifetime(PLAIN, GBCS, method="mle"),
    "lifetime_ranking": lambda: cz.fit_lifetime(PLAIN, GBCS, family=["ee", "gamma"], method="mle"),
    "cure": lambda: cz.fit_cure(*CURE, cure="cut(z1) + z2", **SHORT),
    "cure_selection": lambda: cz.select_cure(*CURE, cure="z1 + z2"),
}

if __name__ == "__main__":
    for kind, fit in KINDS.items():
        if not (path := FOLDER / f"{kind}.nc").exists():
            result = fit()
            result.save(path)
            result.printout().tables[0].frame.to_csv(path.with_suffix(".csv"))
