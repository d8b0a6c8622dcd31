# Prints the reference values of test_kaplan_meier.py and test_turnbull.py (survival 3.5-3).
# Run from the project's root.
library(survival)
options(digits = 12)
show <- function(fit, times) {
  at <- summary(fit, times = times)
  print(cbind(times, at$n.risk, at$surv, at$lower, at$upper))
  print(quantile(fit, 0.5, conf.int = FALSE))
}
lung <- read.csv("datasets/lung.csv")
show(survfit(Surv(time, status == 2) ~ 1, lung, conf.type = "log-log"), c(5, 180, 365, 730, 1000))
channing <- subset(read.csv("datasets/channing.csv"), entry < time & male == 0)
show(survfit(Surv(entry, time, event) ~ 1, channing, conf.type = "log-log"), c(804, 905, 1000, 1122))
bcdeter <- read.csv("datasets/bcdeter.csv")
show(survfit(Surv(left, right, type = "interval2") ~ 1, bcdeter), c(5, 8, 12, 20, 25, 31, 40))
