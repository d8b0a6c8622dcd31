# A loop over maxstat, as a screen is usually written. Prints the CPU seconds per marker.
# usage: Rscript maxstat_screen.R DATA.csv PMETHOD N_MARKERS   (DATA: time, event, then markers)
suppressMessages({ library(maxstat); library(survival) })
args <- commandArgs(TRUE)
table <- as.matrix(read.csv(args[1], colClasses = "numeric"))
rows <- data.frame(time = table[, "time"], event = table[, "event"])
markers <- 2 + seq_len(as.integer(args[3]))
test <- function(column) {
  rows$x <- table[, column]
  maxstat.test(Surv(time, event) ~ x, rows, smethod = "LogRank", pmethod = args[2])$p.value
}
cpu <- system.time(sapply(markers, test))
cat((cpu[["user.self"]] + cpu[["sys.self"]]) / length(markers), "\n")
