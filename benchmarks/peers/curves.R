# Prints the CPU seconds of one survfit. Arguments: kaplan_meier or turnbull, and a CSV file.
library(survival)
arguments <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(arguments[2])
exact <- arguments[1] == "kaplan_meier"
outcome <- with(rows, if (exact) Surv(time, event) else Surv(left, right, type = "interval2"))
invisible(survfit(outcome[1:50] ~ 1))
repeats <- if (exact) 50 else 1
used <- system.time(for (i in seq_len(repeats)) survfit(outcome ~ 1, se.fit = exact))
cat(sum(used[1:2]) / repeats)
