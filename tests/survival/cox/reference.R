# Writes reference.json: what R's survival makes of four models. Run from the project's root.
library(survival)
lung <- na.omit(read.csv("datasets/lung.csv")[c("time", "status", "age", "sex", "ph.ecog")])
lung <- transform(lung, event = status == 2, time = ceiling(time / 30))
lung$entry <- pmax(0, lung$time - 1 - seq_len(nrow(lung)) %% 11)
numbers <- function(x) paste0("[", paste(sprintf("%.12g", x), collapse = ", "), "]")
describe <- function(formula, ties) {
  fit <- coxph(formula, lung, ties = ties, model = TRUE, eps = 1e-12, toler.chol = 1e-14)
  influence <- residuals(fit, "dfbeta")
  values <- list(
    coef = coef(fit), covariance = vcov(fit), log_likelihood = fit$loglik[2],
    robust = crossprod(influence), martingale = head(residuals(fit), 12),
    score = t(head(residuals(fit, "score"), 12)),
    schoenfeld_squares = colSums(residuals(fit, "schoenfeld")^2),
    baseline = tail(unique(basehaz(fit, centered = FALSE)$hazard), 8),
    proportionality = cox.zph(fit)$table[, "chisq"]
  )
  paste0("{\n", paste0('  "', names(values), '": ', sapply(values, numbers), collapse = ",\n"), "}")
}
models <- list(plain = Surv(time, event) ~ age + ph.ecog,
               full = Surv(entry, time, event) ~ age + ph.ecog + strata(sex))
cases <- expand.grid(model = names(models), ties = c("efron", "breslow"), stringsAsFactors = FALSE)
texts <- mapply(function(model, ties) describe(models[[model]], ties), cases$model, cases$ties)
writeLines(c(sprintf('{"survival": "%s",', packageVersion("survival")),
             paste0('"', cases$model, " ", cases$ties, '": ', texts, collapse = ",\n"), "}"),
           "tests/survival/cox/reference.json")
