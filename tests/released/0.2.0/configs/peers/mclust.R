# Rscript mclust.R DATA ANSWER SEED K: the best of mclust's models by BIC, with K clusters or "bic".
suppressPackageStartupMessages(library(mclust))
args <- commandArgs(trailingOnly = TRUE)
set.seed(as.integer(args[3]))
data <- read.csv(args[1])
# In more dimensions most of its models cannot be fitted, and the others take minutes.
if (ncol(data) > 15) data <- prcomp(data, rank. = 15)$x

fit <- Mclust(data, G = if (args[4] != "bic") as.integer(args[4]), verbose = FALSE)
if (is.null(fit)) stop("no model could be fitted")
jsonlite::write_json(list(labels = unname(fit$classification)), args[2])
