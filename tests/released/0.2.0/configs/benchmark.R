# A method in R to replace with yours. It reads a CSV file, and writes its answer as JSON.
suppressPackageStartupMessages(library(mclust))
args <- commandArgs(trailingOnly = TRUE)
set.seed(as.integer(args[3]))
fit <- Mclust(read.csv(args[1]), G = 1:as.integer(args[4]), verbose = FALSE)
jsonlite::write_json(list(labels = unname(fit$classification)), args[2])
