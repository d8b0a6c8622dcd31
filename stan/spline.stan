// Penalized splines in a survival regression: the smooth rival of the step model.
//
// Each spline's wiggles have a normal prior whose sd is learnt. The chain runs in transformed
// data, on the step model's likelihood and Hamiltonian move, so that the two are compared
// on equal terms. Moving each sd with its coefficients avoids the funnel that troubles NUTS.
functions {
  #include functions/tails.stanfunctions
  #include functions/classical.stanfunctions
  #include functions/classical_only.stanfunctions
  #include functions/censoring.stanfunctions
  #include functions/regression_likelihood.stanfunctions
  #include functions/regression_posterior.stanfunctions
  #include functions/hamiltonian.stanfunctions
  #include functions/smoothing.stanfunctions
}
data {
  #include shared/regression_data.stan
  int<lower=1> n_splines;
  array[n_theta] int<lower=0, upper=n_splines> spline_of;  // 0 for an unpenalized parameter
  vector<lower=0>[2] smoothing_prior;                      // gamma shape and rate of each sd
}
transformed data {
  tuple(int, array[n_strata, 6] int, array[max(entry) > 0 ? 3 : 2] vector[n_rows],
        array[2] matrix[n_rows, n_pieces]) outcome
    = prepare_outcome(family, strata, entry, left, right, piece_starts);
  tuple(matrix[n_theta, n_theta], vector[n_theta], vector[2]) prior
    = (prior_precision, prior_shift, shape_prior);
  vector[n_rows] exact = exact_indicator(strata);

  array[n_draws] vector[n_theta] kept_thetas;
  array[n_draws] vector[n_splines] kept_smoothing_sds;
  real mean_acceptance = 0;
  {
    vector[n_theta] theta = start;
    vector[n_splines] smoothing_sd = exp(to_vector(normal_rng(zeros_vector(n_splines), 0.5)))
                                     * smoothing_prior[1] / smoothing_prior[2];
    tuple(matrix[n_theta, n_theta], vector[n_theta], vector[2]) penalized = prior;
    tuple(matrix[n_theta, n_theta], vector[n_theta]) approximation;
    vector[count_shapes(family, strata)] shape_scale;
    real leap = 0.7;
    for (sweep in 0 : n_warmup + n_draws * sweeps_per_draw) {
      // The proposals are rebuilt at the mode twice in warm-up, and are fixed from then on.
      if (sweep == 0 || sweep == n_warmup %/% 3) {
        penalized.1 = add_diag(prior_precision, penalty(smoothing_sd, spline_of));
        theta = climb(theta, known, exact, outcome, penalized);
        approximation.1 = curvature(theta, known, outcome, prior).1;
        approximation.2 = approximation.1 * theta
                          + posterior_slopes(theta, known, exact, outcome, prior).2;
        shape_scale = head(theta, rows(shape_scale));
      }
      matrix[n_theta, n_theta] root;
      vector[n_rows] expected;
      real acceptance;
      (smoothing_sd, theta, root) = smoothing_move_rng(smoothing_sd, theta, spline_of,
        approximation, smoothing_prior, known, exact, outcome, prior);
      penalized.1 = add_diag(prior_precision, penalty(smoothing_sd, spline_of));
      (theta, expected, acceptance) = hamiltonian_move_rng(theta, root, shape_scale, leap, known,
                                                           exact, outcome, penalized);

      if (sweep <= n_warmup) {
        leap = tuned_step(leap, acceptance, sweep);
      } else if ((sweep - n_warmup) % sweeps_per_draw == 0) {
        kept_thetas[(sweep - n_warmup) %/% sweeps_per_draw] = theta;
        kept_smoothing_sds[(sweep - n_warmup) %/% sweeps_per_draw] = smoothing_sd;
        mean_acceptance += acceptance / n_draws;
      }
      if (sweep > 0 && sweep % sweeps_per_report == 0) {
        print("Iteration");
      }
    }
  }
}
generated quantities {
  array[n_draws] vector[n_theta] thetas = kept_thetas;
  array[n_draws] vector[n_splines] smoothing_sds = kept_smoothing_sds;
  real acceptance_rate = mean_acceptance;
}
