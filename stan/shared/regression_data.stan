  // What the step and spline programs share. Both sample one vector, theta: each stratum's
  // baseline parameters, then a coefficient for each column of the design.
  int<lower=0, upper=5> family;               // 0 is piecewise; the rest as in classical
  int<lower=1> n_rows;                        // sorted by stratum, then by kind of censoring
  int<lower=1> n_strata;
  array[n_strata, 6] int<lower=0> strata;     // first and last row, then the count of each kind
  vector<lower=0>[n_rows] entry;
  vector<lower=0>[n_rows] left;
  vector<lower=0>[n_rows] right;              // 0 for a right-censored row
  int<lower=0> n_pieces;                      // 0 unless piecewise; 1 is the exponential
  vector<lower=0>[n_pieces] piece_starts;
  int<lower=1> n_known;
  matrix[n_rows, n_known] known;              // intercepts, then the columns that never change
  int<lower=1> n_theta;
  vector[n_theta] start;
  matrix[n_theta, n_theta] prior_precision;   // the normal priors, as one joint normal
  vector[n_theta] prior_shift;                // precision times mean
  vector<lower=0>[2] shape_prior;             // gamma shape and rate
  int<lower=0> n_warmup;
  int<lower=1> n_draws;
  int<lower=1> sweeps_per_draw;
  int<lower=1> sweeps_per_report;
