// Step cut points in a survival regression, sampled exactly.
//
// The likelihood is flat in a cut between two marker values, so NUTS has no gradient to follow.
// The whole chain runs in transformed data instead, where nothing is differentiated and, unlike
// in generated quantities, progress is printed as it is made. Each sweep moves each cut together
// with the levels on its two sides, and then every coefficient by a Hamiltonian step.
functions {
  #include functions/tails.stanfunctions
  #include functions/classical.stanfunctions
  #include functions/classical_only.stanfunctions
  #include functions/censoring.stanfunctions
  #include functions/regression_likelihood.stanfunctions
  #include functions/regression_posterior.stanfunctions
  #include functions/hamiltonian.stanfunctions
  #include functions/gaps.stanfunctions
  #include functions/poisson_cut.stanfunctions
  #include functions/general_cut.stanfunctions
}
data {
  #include shared/regression_data.stan
  int<lower=0> n_cuts;
  int<lower=0> n_steps;                           // one for each cut and treatment arm
  int<lower=0> most_gaps;                         // shorter rows of the arrays below are padded
  array[n_cuts] int<lower=1> marker;              // cuts in one marker keep apart
  vector<lower=0>[n_cuts] fewest_rows;            // by this many rows
  array[n_cuts] int<lower=1> n_gaps;
  array[n_cuts] vector[most_gaps] log_gap_prior;
  array[n_cuts] vector[most_gaps] rows_below;
  array[n_cuts] int<lower=1> spaced_gaps;         // a start that keeps the cuts apart
  array[n_cuts, n_rows] int<lower=1> order;       // by arm, then by marker
  array[n_cuts, 2] int<lower=1> steps;            // each cut's first and last step
  array[n_steps, 2] int<lower=1> spans;           // the three parts of `layout` in gaps
  array[n_steps, most_gaps] int<lower=0> splits;
  array[n_steps] vector[n_theta] lifts;
}
transformed data {
  int n_fixed = n_theta - n_steps;
  int n_baseline = n_fixed - n_known;
  int poisson = is_poisson(family, strata);
  tuple(int, array[n_strata, 6] int, array[max(entry) > 0 ? 3 : 2] vector[n_rows],
        array[2] matrix[n_rows, n_pieces]) outcome
    = prepare_outcome(family, strata, entry, left, right, piece_starts);
  tuple(matrix[n_theta, n_theta], vector[n_theta], vector[2]) prior
    = (prior_precision, prior_shift, shape_prior);
  tuple(array[n_steps, 2] int, array[n_steps, most_gaps] int, array[n_steps] vector[n_theta]) layout
    = (spans, splits, lifts);
  vector[n_rows] exact = exact_indicator(strata);
  array[n_steps] vector[most_gaps] events_below;
  vector[n_steps] arm_events;
  array[n_cuts] vector[most_gaps] gamma_terms = rep_array(zeros_vector(most_gaps), n_cuts);
  for (cut in 1 : n_cuts) {
    vector[n_rows] running = cumulative_sum(exact[order[cut]]);
    for (step in steps[cut, 1] : steps[cut, 2]) {
      events_below[step] = sums_below(running, step, most_gaps, layout);
      arm_events[step] = arm_total(running, spans[step]);
      gamma_terms[cut] += lgamma(events_below[step] + working_shape())
                          + lgamma(arm_events[step] - events_below[step] + working_shape());
    }
  }

  array[n_draws] vector[n_theta] kept_thetas;
  array[n_draws, n_cuts] int kept_gaps;
  real mean_acceptance = 0;
  {
    vector[n_theta] theta = start;
    array[n_cuts] int gap = spaced_gaps;
    matrix[n_rows, n_known + n_steps] design = append_col(known, rep_matrix(0, n_rows, n_steps));
    array[n_steps] int drawn_split = spans[ : , 2];
    tuple(matrix[n_theta, n_theta], vector[n_rows], matrix[n_rows, n_theta]) reference;
    vector[count_shapes(family, strata)] shape_scale;
    vector[n_rows] anchor;
    vector[n_rows] expected;
    real unit;
    real leap = 0.7;
    for (sweep in 0 : n_warmup + n_draws * sweeps_per_draw) {
      for (cut in 1 : n_cuts) {
        int n_arms = steps[cut, 2] - steps[cut, 1] + 1;
        vector[n_arms] low = zeros_vector(n_arms);
        vector[n_arms] high = segment(theta, n_fixed + steps[cut, 1], n_arms);
        vector[n_gaps[cut]] log_prior = head(log_gap_prior[cut], n_gaps[cut]);
        for (other in 1 : n_cuts) {
          if (other != cut && marker[other] == marker[cut]) {
            log_prior = keep_apart(log_prior, rows_below[cut], gap[other], fewest_rows[cut]);
          }
        }
        if (sweep == 0) {
          gap[cut] = draw_gap_rng(cumulative_weights(log_prior));
        } else if (poisson) {
          vector[n_rows] ordered_expected = rescaled(expected[order[cut]], gap[cut], low, -high,
                                                     steps[cut, 1], layout);
          (gap[cut], low, high) = poisson_cut_move_rng(gap[cut], theta,
            cumulative_sum(ordered_expected), log_prior, steps[cut], events_below, arm_events,
            gamma_terms[cut], layout, prior);
          expected[order[cut]] = rescaled(ordered_expected, gap[cut], low, high, steps[cut, 1], layout);
        } else {
          vector[n_rows] eta_below = shifted(design * tail(theta, cols(design)), gap[cut], low,
                                             -high, order[cut], steps[cut, 1], layout);
          if (sweep % 3 == 0) {
            gap[cut] = gap_given_levels_rng(eta_below,
              shifted(eta_below, 1, high, high, order[cut], steps[cut, 1], layout),
              head(theta, n_baseline), log_prior, order[cut], steps[cut], layout, outcome);
          } else {
            (gap[cut], low, high) = general_cut_move_rng(gap[cut], theta, eta_below,
              head(theta, n_baseline), log_prior, order[cut], steps[cut], anchor, unit, layout,
              outcome, prior);
          }
        }
        theta = with_levels(theta, low, high, steps[cut, 1], lifts);
        // Only the rows between the old and the new split change sides.
        for (step in steps[cut, 1] : steps[cut, 2]) {
          int split = splits[step, gap[cut]];
          for (position in (min(split, drawn_split[step]) + 1) : max(split, drawn_split[step])) {
            design[order[cut, position], n_known + step] = position > split;
          }
          drawn_split[step] = split;
        }
      }

      // The proposals are rebuilt at the mode three times in warm-up, and are fixed from then on.
      if (sweep == 0 || sweep == n_warmup %/% 10 || sweep == n_warmup %/% 3) {
        theta = climb(theta, design, exact, outcome, prior);
        reference = curvature(theta, design, outcome, prior);
        shape_scale = head(theta, rows(shape_scale));
        anchor = design * tail(theta, cols(design));
        unit = family <= 2 ? 1 : sqrt((1 + sum(strata[ : , 3]) + sum(strata[ : , 5])
                                       + sum(strata[ : , 6])) / (1 + sum(reference.2)));
      }
      real acceptance;
      (theta, expected, acceptance) = hamiltonian_move_rng(theta,
        cholesky_decompose(precision_with_steps(reference, design, n_steps, prior_precision)),
        shape_scale, leap, design, exact, outcome, prior);

      if (sweep <= n_warmup) {
        leap = tuned_step(leap, acceptance, sweep);
      } else if ((sweep - n_warmup) % sweeps_per_draw == 0) {
        kept_thetas[(sweep - n_warmup) %/% sweeps_per_draw] = theta;
        kept_gaps[(sweep - n_warmup) %/% sweeps_per_draw] = gap;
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
  array[n_draws, n_cuts] int gaps = kept_gaps;
  real acceptance_rate = mean_acceptance;
}
