// The step and spline programs' likelihood and gradient, at `start`.
functions {
  #include functions/tails.stanfunctions
  #include functions/classical.stanfunctions
  #include functions/classical_only.stanfunctions
  #include functions/censoring.stanfunctions
  #include functions/regression_likelihood.stanfunctions
}
data {
  #include shared/regression_data.stan
}
generated quantities {
  vector[n_rows] eta = known * tail(start, n_known);
  vector[n_rows] log_likelihood = regression_log_likelihood(eta, head(start, n_theta - n_known),
    prepare_outcome(family, strata, entry, left, right, piece_starts));
  real total;
  vector[n_theta - n_known] baseline_gradient;
  vector[n_rows] expected;
  (total, baseline_gradient, expected) = likelihood_slopes(eta, head(start, n_theta - n_known),
    prepare_outcome(family, strata, entry, left, right, piece_starts));
  vector[n_known] coef_gradient = known' * (exact_indicator(strata) - expected);
}
