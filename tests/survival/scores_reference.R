# Writes scores_reference.json. Run from the project's root, with survival 3.5, pec and jsonlite:
#   Rscript tests/survival/scores_reference.R
suppressMessages({library(survival); library(pec); library(prodlim)})

gbsg <- read.csv("datasets/gbsg_rfs.csv")
gbsg$time <- ceiling(gbsg$time / 30)  # months, so that events and censorings are tied
train <- gbsg[seq(1, nrow(gbsg), 2), ]
test <- gbsg[seq(2, nrow(gbsg), 2), ]
times <- 0:60

held_out <- function(formula) {
  fit <- coxph(formula, train, x = TRUE)
  risk <- predict(fit, test)
  explained <- royston(fit, newdata = test)
  predicted <- t(summary(survfit(fit, newdata = test), times = times)$surv)
  brier <- pec(list(cox = predicted), Surv(time, event) ~ 1, data = test, times = times,
               start = 0, exact = FALSE, cens.model = "marginal", reference = FALSE, verbose = FALSE)
  list(
    c_index = concordance(Surv(time, event) ~ risk, test, reverse = TRUE)$concordance,
    cpe = explained[["C.GH"]],
    ibs = as.numeric(crps(brier, times = 60, start = 0)),
    r2_pm = explained[["R.KO"]],
    r2_d = explained[["R.D"]],
    calibration_slope = coef(coxph(Surv(time, event) ~ risk, test))[[1]]
  )
}

channing <- subset(read.csv("datasets/channing.csv"), entry < time)
cat(jsonlite::toJSON(list(
  groups = held_out(Surv(time, event) ~ cut(age, c(0, 45, 50, 100), right = FALSE) + hormon),
  continuous = held_out(Surv(time, event) ~ cut(pgr, c(0, 20, 1e4), right = FALSE) + nodes + size),
  c_strata = concordance(Surv(time, event) ~ nodes + strata(grade), gbsg, reverse = TRUE)$concordance,
  c_entry = concordance(Surv(entry, time, event) ~ male, channing, reverse = TRUE)$concordance
), auto_unbox = TRUE, digits = 12, pretty = TRUE), "\n", file = "tests/survival/scores_reference.json")
