# Rscript subspace.R DATA ANSWER METHOD A B: ProClus(k, d), CLIQUE(xi, tau) or P3C(alpha, threshold).
# The package takes no seed. A `d` below 1 is a share of the variables.
options(java.parameters = c("-Xmx2g", "-XX:+UseSerialGC"))
args <- commandArgs(trailingOnly = TRUE)
data <- read.csv(args[1])
a <- as.numeric(args[4])
b <- as.numeric(args[5])
if (args[3] == "ProClus") b <- min(ncol(data), max(2, if (b < 1) round(b * ncol(data)) else b))

# The package returns NULL both for no clusters and for an error, and tells them apart in a warning.
clusters <- withCallingHandlers(
  getExportedValue("subspace", args[3])(data, a, b),
  warning = function(w) if (grepl("error", conditionMessage(w))) stop(conditionMessage(w))
)
subspaces <- lapply(unclass(clusters), function(one) {
  list(variables = which(one$subspace) - 1, rows = one$objects - 1)
})
jsonlite::write_json(list(subspaces = subspaces), args[2])
