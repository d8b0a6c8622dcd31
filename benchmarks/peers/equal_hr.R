# The equal-HR search with coxph and pspline. Prints the cuts and the median CPU seconds of the
# search alone, without starting R or reading the file.
#   Rscript equal_hr.R FILE REPEATS MARKER [ADJUSTER ...]
library(survival)
words <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(words[1])
rows$marker <- rows[[words[3]]]
adjusters <- words[-(1:3)]
model <- function(term) reformulate(c(term, adjusters), quote(Surv(time, event)))

search <- function(rows) {
  rows <- rows[order(rows$marker), ]
  smooth <- coxph(model("pspline(marker, df = 0, caic = TRUE)"), rows, x = TRUE)
  own <- smooth$assign[[1]]
  curve <- drop(smooth$x[, own] %*% coef(smooth)[own])
  left <- seq_len(which.min(curve))
  levels <- quantile(curve, (5:95) / 100)
  levels <- levels[levels < min(max(curve[left]), max(curve[-left]))]
  pairs <- unique(t(sapply(levels, function(level) c(
    rows$marker[left][which.min(abs(curve[left] - level))],
    rows$marker[-left][which.min(abs(curve[-left] - level))]
  ))))
  aic <- apply(pairs, 1, function(pair) {
    rows$low <- rows$marker < pair[1]
    rows$high <- rows$marker > pair[2]
    AIC(coxph(model(c("low", "high")), rows))
  })
  pairs[which.min(aic), ]
}

cuts <- search(rows)
seconds <- replicate(as.integer(words[2]), sum(system.time(search(rows))[1:2]))
cat(cuts, median(seconds), "\n")
