channels: [conda-forge]
dependencies: [r-base, r-mclust, r-jsonlite]
