# The EE and EW in JAGS, with the parameterisation, priors and merged ties of stan/lifetime.stan.
#
# usage: Rscript jags_lifetime.R ROWS.csv FAMILY SHARE LOG_UNIT SDS WARMUP DRAWS SEED OUT.csv
#   ROWS has log_time (less LOG_UNIT), event and weight; SHARE is the share of rows with an event;
#   SDS lists the priors' standard deviations, with commas.
suppressMessages(library(rjags))
args <- commandArgs(TRUE)
rows <- read.csv(args[1])
dead <- rows$event == 1
data <- list(
  dead = rows$log_time[dead], dead_weight = rows$weight[dead],
  alive = rows$log_time[!dead], alive_weight = rows$weight[!dead],
  anchors = as.numeric(args[3]) * c(0.25, 0.5, 0.75), log_unit = as.numeric(args[4]),
  sds = as.numeric(strsplit(args[5], ",")[[1]]), zero = 0)
shape <- if (args[2] == "ew") {
  "log_spread ~ dnorm(0, sds[2]^-2); shape <- (q[3] - q[1]) / exp(log_spread)"
} else "shape <- 1"
model <- sprintf("model {
  location ~ dnorm(0, sds[1]^-2)
  log_alpha ~ dnorm(0, sds[length(sds)]^-2)
  alpha <- exp(log_alpha)
  for (j in 1:3) { q[j] <- log(-log(1 - anchors[j]^(1 / alpha))) }
  %s
  log_scale <- location - q[2] / shape
  intercept <- log_scale + log_unit
  constant <- log(alpha * shape)
  w <- shape * (dead - log_scale)
  for (i in 1:length(dead)) {
    z[i] <- exp(w[i])
    log_base[i] <- log(1 - exp(-z[i]))
  }
  log_density <- constant + w - z + (alpha - 1) * log_base
  for (i in 1:length(alive)) {
    log_survival[i] <- log(1 - (1 - exp(-exp(shape * (alive[i] - log_scale))))^alpha)
  }
  zero ~ dpois(1e5 - inprod(dead_weight, log_density) - inprod(alive_weight, log_survival))
}", shape)
inits <- lapply(1:4, function(chain) list(
  .RNG.name = "base::Mersenne-Twister", .RNG.seed = 10 * as.integer(args[8]) + chain))
kept <- c("intercept", "alpha", if (args[2] == "ew") "shape")
cpu <- system.time({
  sampler <- jags.model(textConnection(model), data, inits, n.chains = 4,
                        n.adapt = as.integer(args[6]), quiet = TRUE)
  draws <- coda.samples(sampler, kept, as.integer(args[7]), progress.bar = "none")
})
write.csv(as.matrix(draws)[, kept], args[9], row.names = FALSE)
cat(cpu[["user.self"]] + cpu[["sys.self"]], "\n")
