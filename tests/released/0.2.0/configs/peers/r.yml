# R with the packages subspace (PROCLUS, CLIQUE and P3C, in Java) and mclust.
channels: [conda-forge]
dependencies: [r-base=4.2, r-subspace=1.0.4, r-mclust=6.1, r-jsonlite, openjdk]
