# maxstat's cut in each of many data sets, as the midpoint above the low group's largest value.
# usage: Rscript maxstat_cuts.R DATA.csv      (columns: data_set, time, event, x)
suppressMessages({library(survival); library(maxstat)})
rows <- read.csv(commandArgs(TRUE)[1])
for (part in split(rows, rows$data_set)) {
  low <- maxstat.test(Surv(time, event) ~ x, part, smethod = "LogRank", pmethod = "none")$estimate
  cat((low + min(part$x[part$x > low])) / 2, "\n")
}
