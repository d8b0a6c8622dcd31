// A survival regression whose effects may be lines, steps, bends and penalized splines.
//
// Row i, in stratum s and treatment arm a, has the linear predictor
//
//   eta_i = intercept_s + z_i' coef + sum_j step_ja 1[x_ij >= cut_j] + sum_k f_k(w_ik)
//           + sum_l (below_l min(v_il - knot_l, 0) + above_l max(v_il - knot_l, 0)),
//   f_k(w) = trend_k u_k(w) + sum_m wiggle_km b_km(w),
//
// and an event time T_i, known to lie in (left_i, right_i] given that T_i > entry_i, with
//
//   Weibull       h(t) = shape_s t^(shape_s - 1) exp(eta)
//   piecewise     h(t) = exp(eta + the sum of piece_change_sk over the knots k before t)
//   log-normal, log-logistic, gamma      log T = eta + an error with the shape shape_s.
//
// The priors are
//
//   (intercept, piece_change, coef, step, trend, below, above) ~ multivariate normal
//   wiggle_km ~ normal(0, smoothing_sd_k),   smoothing_sd_k ~ gamma,   shape_s ~ gamma
//   cut_j ~ categorical over the gaps between the values of x_j, and uniform within its gap
//   knot_l ~ uniform over the ranks of v_l.
//
// The likelihood is flat in a cut within a gap, so NUTS has no gradient to follow. The whole chain
// runs in transformed data instead, where nothing is differentiated and, unlike in generated
// quantities, progress is printed as it is made. It samples one vector, theta: each stratum's
// baseline parameters, then a coefficient for each column of the design, hinges and steps last.
// A sweep has four moves, each of which leaves the exact posterior unchanged:
//   1. each cut, together with the levels on its two sides;
//   2. each knot, together with theta;
//   3. the smoothing sds, together with theta, which avoids the funnel that troubles NUTS;
//   4. theta, by a Hamiltonian trajectory.
// They share the log likelihood of the present state, and one normal approximation to theta.
functions {
  #include functions/codes.stanfunctions
  #include functions/tails.stanfunctions
  #include functions/classical.stanfunctions
  #include functions/classical_only.stanfunctions
  #include functions/censoring.stanfunctions
  #include functions/regression_likelihood.stanfunctions
  #include functions/regression_posterior.stanfunctions
  #include functions/normal_approximation.stanfunctions
  #include functions/choosing.stanfunctions
  #include functions/gaps.stanfunctions
  #include functions/cut_moves.stanfunctions
  #include functions/cut_sweep.stanfunctions
  #include functions/bends.stanfunctions
  #include functions/smoothing.stanfunctions
  #include functions/hamiltonian.stanfunctions
}
data {
  // The rows, sorted into runs as regression_likelihood describes
  int<lower=PIECEWISE(), upper=GAMMA()> family;
  int<lower=1> n_rows;
  int<lower=1> n_runs;
  array[n_runs, LAST_ROW()] int<lower=0> runs;
  int<lower=RIGHT_END(), upper=ENTRY()> n_ends;
  array[n_ends] vector<lower=0>[n_rows] ends;       // left, right (0 unless an interval), entry
  real<lower=0> time_unit;                          // of the model, in that of `ends`
  int<lower=0> n_pieces;                            // 0 unless piecewise; the exponential is too
  vector<lower=0>[n_pieces] piece_starts;
  int<lower=1> n_known;
  matrix[n_rows, n_known] known;                    // intercepts, fixed columns, room for hinges
  row_vector[n_known] column_centres;
  vector[n_known] column_scales;

  // The priors
  int<lower=1> n_theta;
  matrix[n_theta, n_theta] prior_precision;
  vector[n_theta] prior_shift;                      // precision times mean
  vector<lower=0>[2] shape_prior;
  int<lower=0> n_splines;
  array[n_theta] int<lower=0, upper=n_splines> spline_of;  // 0 for all but wiggles
  vector<lower=0>[2] smoothing_prior;

  // The cuts
  int<lower=0> n_cuts;
  int<lower=0> n_steps;                             // one for each cut and treatment arm
  int<lower=0> most_gaps;                           // shorter rows of the arrays below are padded
  array[n_cuts] int<lower=1> marker;                // cuts in one marker keep apart
  vector<lower=0>[n_cuts] fewest_rows;              // by this many rows
  array[n_cuts] int<lower=1> n_gaps;
  array[n_cuts] vector[most_gaps] log_gap_prior;
  array[n_cuts] vector[most_gaps] rows_below;
  array[n_cuts, n_rows] int<lower=1> order;         // by arm, then by marker
  array[n_cuts, 2] int<lower=1> steps;              // each cut's first and last step
  array[n_steps, 2] int<lower=1> spans;             // gaps describes these three
  array[n_steps, most_gaps] int<lower=0> splits;
  array[n_steps] vector[n_theta] lifts;

  // The bends
  int<lower=0> n_bends;
  int<lower=0> n_hinges;
  int<lower=2> n_quantiles;
  array[n_bends] vector[n_rows] bend_marker;
  array[n_bends] vector[n_quantiles] knot_quantiles;  // of the prior, at even levels
  array[n_bends, 2] int<lower=1> hinges;            // each bend's first and last column of `known`

  // The chain
  vector[n_theta] start;
  array[n_cuts] int<lower=1> spaced_gaps;           // a start that keeps the cuts apart
  int<lower=0> n_warmup;
  int<lower=1> n_draws;
  int<lower=1> sweeps_per_draw;
  int<lower=1> sweeps_per_report;
  real<lower=0, upper=1> adapt_delta;               // the Hamiltonian move's target acceptance
}
transformed data {
  int n_columns = n_known + n_steps;
  int n_baseline = n_theta - n_columns;
  int n_moving = n_hinges + n_steps;
  int n_fixed = n_theta - n_moving;
  int n_cells = 48;  // of a knot's proposal
  int n_shapes = count_shapes(family, runs);
  int poisson = is_poisson(family, runs);
  array[n_ends] vector[n_rows] times = row_times(ends, time_unit, family, runs, piece_starts);
  vector[n_rows] exact = indicator_of_kind(EXACT(), runs);
  real n_events = sum(exact + indicator_of_kind(LEFT_CENSORED(), runs)
                      + indicator_of_kind(INTERVAL_CENSORED(), runs));

  array[n_draws] vector[n_theta] kept_thetas;
  array[n_draws, n_cuts] int kept_gaps;
  array[n_draws] vector[n_bends] kept_knots;
  array[n_draws] vector[n_splines] kept_smoothing_sds;
  array[n_draws] int kept_divergences = zeros_int_array(n_draws);
  real mean_acceptance = 0;
  real tuned = longest_step();  // the step size
  {
    // The state
    vector[n_theta] theta = start;
    array[n_cuts] int gap
      = starting_gaps_rng(spaced_gaps, n_gaps, marker, log_gap_prior, rows_below, fewest_rows);
    vector[n_bends] level, knot;
    vector[n_splines] smoothing_sd;
    for (spline in 1 : n_splines) {
      smoothing_sd[spline] = lognormal_rng(0, 0.5) * smoothing_prior[SHAPE()] / smoothing_prior[RATE()];
    }
    // What follows from it
    matrix[n_rows, n_columns] design = append_col(standardised(known, column_centres, column_scales),
                                                  rep_matrix(0, n_rows, n_steps));
    array[n_steps] int drawn_split = spans[ : , LAST()];
    vector[n_theta] penalties = penalty(smoothing_sd, spline_of);
    matrix[n_theta, n_theta] penalized = add_diag(prior_precision, penalties);
    real log_likelihood;
    tuple(real, vector[n_rows]) reached;  // log_likelihood_at the last trajectory's end
    int is_reached = 0;                   // whether the chain went there
    for (bend in 1 : n_bends) {
      int first = hinges[bend, FIRST()], last = hinges[bend, LAST()];
      level[bend] = uniform_rng(0.1, 0.9);
      knot[bend] = knot_at(level[bend], knot_quantiles[bend]);
      design[ : , first : last] = hinge_columns(knot[bend], bend_marker[bend], column_scales[first : last]);
    }
    // The normal approximation; `precision` leaves out the splines' penalties
    matrix[n_rows, min(n_fixed, n_columns)] reference;
    matrix[cols(reference), n_fixed] projection;
    matrix[n_theta, n_theta] precision, root;
    vector[n_theta] mode, shift, centre;
    vector[n_rows] weights, working_response;
    vector[n_shapes] mode_shapes;
    real log_marginal;
    // The Poisson stand-in of the cuts' moves
    real exact_share = n_events > 0 ? 1.0 / 6 : 1, tilt = 1, shape_of_rates = working_shape(1, 1);
    vector[n_cuts > 0 && !poisson ? n_rows : 0] expected_at_mode, eta_at_mode;
    array[n_steps] vector[most_gaps] events_below;
    vector[n_steps] arm_events;
    array[n_cuts] vector[most_gaps] gamma_terms;
    // The knots' proposals
    array[n_bends] vector[n_cells + 1] edges = rep_array(linspaced_vector(n_cells + 1, 0, 1), n_bends);
    array[n_bends] vector[n_cells] log_marginals, chances;

    for (sweep in 0 : n_warmup + n_draws * sweeps_per_draw) {
      if (n_cuts > 0 && sweep > 0) {
        vector[poisson ? 0 : n_rows] eta;
        if (!poisson) {
          eta = design * tail(theta, n_columns);
          reached.2 = expected_at_mode .* exp(tilt * (eta - eta_at_mode + reference
            * (projection[ : , 1 : n_baseline] * (head(theta, n_baseline) - head(mode, n_baseline)))));
        } else if (!is_reached) {
          reached = log_likelihood_at(theta, design, family, runs, times, piece_starts);
        }
        (gap, theta, log_likelihood) = cuts_moved_rng(gap, theta, log_likelihood, eta, reached.2,
          exact_share, n_gaps, marker, log_gap_prior, rows_below, fewest_rows, order, steps, spans,
          splits, lifts, events_below, arm_events, gamma_terms, tilt, shape_of_rates, n_baseline, family,
          runs, times, piece_starts, penalized, prior_shift);
      }
      // Only the rows between a step's old and new split change sides.
      for (cut in 1 : n_cuts) {
        for (step in steps[cut, FIRST()] : steps[cut, LAST()]) {
          int split = splits[step, gap[cut]];
          for (position in (min(split, drawn_split[step]) + 1) : max(split, drawn_split[step])) {
            design[order[cut, position], n_known + step] = position > split;
          }
          drawn_split[step] = split;
        }
      }

      // The approximations are rebuilt in warm-up, as the rest of the state settles, and then fixed.
      int rebuild = sweep == 0
                    || n_moving + n_splines > 0 && (sweep == n_warmup %/% 10 || sweep == n_warmup %/% 3);
      // A knot whose posterior still fills only a few cells needs them finer yet.
      for (bend in 1 : n_bends) {
        rebuild = rebuild || sweep % 10 == 5 && sweep < 0.9 * n_warmup && max(chances[bend]) > 0.25;
      }
      if (rebuild) {
        vector[n_theta] gradient;
        matrix[n_columns, n_theta] onto_design;
        (mode, gradient, precision, weights, onto_design) = climb(theta, design, exact, family, runs,
          times, piece_starts, penalized, prior_shift, shape_prior);
        theta = mode;
        mode_shapes = head(mode, n_shapes);
        (reference, projection) = narrowest(design, onto_design[ : , 1 : n_fixed]);
        shift = precision * mode + gradient;
        precision = add_diag(precision, -penalties);
        vector[n_rows] eta = design * tail(mode, n_columns), events = exact;
        tuple(real, vector[n_baseline], vector[n_rows]) slopes
          = likelihood_slopes(eta, head(mode, n_baseline), family, runs, times, piece_starts);
        log_likelihood = slopes.1;
        working_response = weights .* (design * (onto_design * mode)) + exact - slopes.3;
        if (n_cuts > 0 && !poisson) {
          real unit = has_hazard_ratios(family) ? 1 : sqrt((1 + n_events) / (1 + sum(weights)));
          (tilt, events, expected_at_mode) = poisson_stand_in(eta, head(mode, n_baseline),
            exact - slopes.3, weights, unit, family, runs, times, piece_starts);
          shape_of_rates = working_shape(tilt, unit);
          eta_at_mode = eta;
        }
        if (n_cuts > 0) {
          (events_below, arm_events, gamma_terms)
            = events_by_gap(events, shape_of_rates, order, steps, spans, splits);
        }
      }
      if (rebuild || n_cuts > 0) {
        if (n_moving > 0) {
          (precision, shift) = moved_normal(precision, shift, design, n_moving, reference, weights,
            projection, working_response, prior_precision, prior_shift);
        }
        (root, centre, log_marginal) = whitened_normal(add_diag(precision, penalties), shift);
      }

      for (bend in 1 : n_bends) {
        int first = hinges[bend, FIRST()], last = hinges[bend, LAST()];
        matrix[n_theta, n_theta] new_precision, new_root;
        vector[n_theta] new_shift, new_centre;
        real new_level, log_ratio;
        if (rebuild) {
          if (sweep > 0) {
            edges[bend] = refined_edges(edges[bend], log_marginals[bend]);
          }
          log_marginals[bend] = cell_log_marginals(edges[bend], knot_quantiles[bend], bend_marker[bend],
            first, column_scales[first : last], penalties, precision, shift, design, n_moving, reference,
            weights, projection, working_response, prior_precision, prior_shift);
          chances[bend] = knot_proposal(log_marginals[bend], edges[bend]);
        }
        (new_level, log_ratio)
          = propose_level_rng(level[bend], edges[bend], chances[bend], sweep % 8 < 7, n_rows);
        real new_knot = knot_at(new_level, knot_quantiles[bend]);
        design[ : , first : last] = hinge_columns(new_knot, bend_marker[bend], column_scales[first : last]);
        (new_precision, new_shift) = moved_normal(precision, shift, design, n_moving, reference,
          weights, projection, working_response, prior_precision, prior_shift);
        (new_root, new_centre, log_marginal) = whitened_normal(add_diag(new_precision, penalties), new_shift);
        vector[n_theta] moved
          = theta_at(place_of(theta, root, centre, mode_shapes), new_root, new_centre, mode_shapes);
        real moved_log_likelihood = log_likelihood_at(moved, design, family, runs, times, piece_starts).1;
        log_ratio += sum(log(diagonal(root) ./ diagonal(new_root))) + moved_log_likelihood - log_likelihood
          + theta_log_prior(moved, n_shapes, penalized, prior_shift, shape_prior)
          - theta_log_prior(theta, n_shapes, penalized, prior_shift, shape_prior);
        if (log(uniform_rng(0, 1)) < log_ratio) {
          (level[bend], knot[bend], theta, log_likelihood) = (new_level, new_knot, moved, moved_log_likelihood);
          (precision, shift, root, centre) = (new_precision, new_shift, new_root, new_centre);
        } else {
          design[ : , first : last] = hinge_columns(knot[bend], bend_marker[bend], column_scales[first : last]);
        }
      }

      if (n_splines > 0) {
        (smoothing_sd, theta, log_likelihood, root, centre) = smoothing_move_rng(smoothing_sd, theta,
          log_likelihood, root, centre, spline_of, precision, shift, mode_shapes, smoothing_prior, design,
          family, runs, times, piece_starts, prior_precision, prior_shift, shape_prior);
        penalties = penalty(smoothing_sd, spline_of);
        penalized = add_diag(prior_precision, penalties);
      }

      tuple(vector[n_theta], real) end = trajectory_rng(theta, log_likelihood, root, centre,
        mode_shapes, tuned, design, exact, family, runs, times, piece_starts, penalized, prior_shift,
        shape_prior);
      reached = log_likelihood_at(end.1, design, family, runs, times, piece_starts);
      real energy_rise = is_nan(end.2 - reached.1) ? positive_infinity() : end.2 - reached.1;
      real acceptance = exp(fmin(-energy_rise, 0));
      is_reached = uniform_rng(0, 1) < acceptance;
      if (is_reached) {
        theta = end.1;
        log_likelihood = reached.1;
      }

      if (sweep <= n_warmup) {
        tuned = tuned_step_size(tuned, acceptance, adapt_delta, sweep);
      } else {
        // Each sweep overwrites its draw, so that the last of them is kept.
        int draw = (sweep - n_warmup - 1) %/% sweeps_per_draw + 1;
        kept_thetas[draw] = theta;
        kept_gaps[draw] = gap;
        kept_knots[draw] = knot;
        kept_smoothing_sds[draw] = smoothing_sd;
        kept_divergences[draw] += energy_rise > divergent_energy();
        mean_acceptance += acceptance / n_draws / sweeps_per_draw;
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
  array[n_draws] vector[n_bends] knots = kept_knots;
  array[n_draws] vector[n_splines] smoothing_sds = kept_smoothing_sds;
  array[n_draws] int divergences = kept_divergences;  // in the sweeps since the draw before
  real acceptance_rate = mean_acceptance;
  real step_size = tuned;
  real n_kicks = fmin(usual_turn() / tuned, most_kicks());  // in a trajectory, on average
  // The priors at the top of the hierarchy, which are those whose sensitivity is of interest.
  vector[n_draws] log_prior;
  for (draw in 1 : n_draws) {
    log_prior[draw] = theta_log_prior(thetas[draw], n_shapes, prior_precision, prior_shift, shape_prior)
                      + gamma_log_prior(smoothing_sds[draw], smoothing_prior);
  }
}
