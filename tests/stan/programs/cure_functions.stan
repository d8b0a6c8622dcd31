functions {
  #include functions/cure.stanfunctions
}
data {
  int n_rows;
  int n_censored;
  int n_interval;
  vector[n_rows] cure_odds;
  vector[n_rows] before;
  vector[n_rows - n_censored] across;
  real r;
  vector[n_rows] high;
  int n_gaps;
  array[n_rows] int by_marker;
  array[n_gaps] int first_high;
  vector[n_gaps] log_gap_prior;
}
generated quantities {
  vector[n_rows] low = cure_log_likelihood(cure_odds, before, across, r, n_censored, n_interval);
  real summed = summed_over_cuts(low, high, by_marker, first_high, log_gap_prior);
}
