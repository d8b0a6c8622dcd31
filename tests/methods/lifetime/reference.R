# Writes reference.json with R's survival package. Run it from the root of the project.
library(survival)
read <- function(name) read.csv(sprintf("datasets/%s.csv", name))
lung <- read("lung")
breast <- read("bcdeter")
breast$left[breast$left == 0] <- NA
numbers <- function(x) sprintf("[%s]", paste(sprintf("%.10g", x), collapse = ", "))
entry <- function(name, ...) {
  parts <- list(...)
  sprintf(' "%s": {%s}', name,
          paste(sprintf('"%s": %s', names(parts), sapply(parts, numbers)), collapse = ", "))
}
parametric <- function(name, formula, data, family) {
  fit <- survreg(formula, data, dist = family, control = survreg.control(rel.tolerance = 1e-13))
  entry(paste(name, family), coef = coef(fit), se = sqrt(diag(vcov(fit))), sigma = fit$scale,
        log_likelihood = fit$loglik[2])
}
families <- c("exponential", "weibull", "lognormal", "loglogistic")
cox <- coxph(Surv(time, status == 2) ~ sex + age, lung, robust = TRUE)
drop <- function(b) {
  held <- coxph(Surv(time, status == 2) ~ age + offset(b * sex), lung)
  2 * (cox$loglik[2] - held$loglik[2]) - qchisq(0.95, 1)
}
profile <- sapply(c(-1, 1), function(side) uniroot(drop, coef(cox)[1] + c(0, side), tol = 1e-10)$root)
lines <- c(
  sapply(families, parametric, name = "lung", formula = Surv(time, status == 2) ~ sex + age, data = lung),
  sapply(families, parametric, name = "bcdeter", data = breast,
         formula = Surv(left, right, type = "interval2") ~ chemo),
  entry("cox", sex = exp(c(coef(cox)[1], confint(cox)[1, ], profile)),
        p_value = summary(cox)$coefficients[1, 6]))
writeLines(c("{", paste(lines, collapse = ",\n"), "}"), "tests/methods/lifetime/reference.json")
