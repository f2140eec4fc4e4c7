"""References of the report, and the sources of each baseline."""

REFERENCES = {
    "albert": """Albert, M., Laurent, B., Marrel, A. and Meynaoui, A. (2022). Adaptive test of
    independence based on HSIC measures. Annals of Statistics 50, 858-879.""",
    "arthur": """Arthur, D. and Vassilvitskii, S. (2007). k-means++: the advantages of careful
    seeding. ACM-SIAM Symposium on Discrete Algorithms.""",
    "ben-hur": """Ben-Hur, A., Elisseeff, A. and Guyon, I. (2002). A stability based method for
    discovering structure in clustered data. Pacific Symposium on Biocomputing 7, 6-17.""",
    "campello": """Campello, R. J. G. B., Moulavi, D. and Sander, J. (2013). Density-based
    clustering based on hierarchical density estimates. PAKDD, 160-172.""",
    "carr": "Carr, D. B. (2005 to 2007). Cluster subspaces. Class notes, file a8.",
    "dempster": """Dempster, A. P., Laird, N. M. and Rubin, D. B. (1977). Maximum likelihood from
    incomplete data via the EM algorithm. Journal of the Royal Statistical Society B 39, 1-38.""",
    "gap": """Tibshirani, R., Walther, G. and Hastie, T. (2001). Estimating the number of clusters
    in a data set via the gap statistic. Journal of the Royal Statistical Society B 63, 411-423.""",
    "gretton": """Gretton, A., Bousquet, O., Smola, A. and Schölkopf, B. (2005). Measuring
    statistical dependence with Hilbert-Schmidt norms. Algorithmic Learning Theory, 63-77.""",
    "guo": """Guo, D., Gahegan, M., Peuquet, D. and MacEachren, A. Breaking down dimensionality:
    effective and efficient feature selection for high-dimensional clustering. GeoVISTA Center.
    Cited from Carr.""",
    "holm": """Holm, S. (1979). A simple sequentially rejective multiple test procedure.
    Scandinavian Journal of Statistics 6, 65-70.""",
    "hotelling": """Hotelling, H. (1936). Relations between two sets of variates. Biometrika 28,
    321-377.""",
    "hubert": """Hubert, L. and Arabie, P. (1985). Comparing partitions. Journal of Classification
    2, 193-218.""",
    "kontsevich": """Kontsevich, L. L. and Tyler, C. W. (1999). Bayesian adaptive estimation of
    psychometric slope and threshold. Vision Research 39, 2729-2737.""",
    "lloyd": """Lloyd, S. P. (1982). Least squares quantization in PCM. IEEE Transactions on
    Information Theory 28, 129-137.""",
    "pearson": """Pearson, K. (1895). Note on regression and inheritance in the case of two parents.
    Proceedings of the Royal Society of London 58, 240-242.""",
    "prediction-strength": """Tibshirani, R. and Walther, G. (2005). Cluster validation by
    prediction strength. Journal of Computational and Graphical Statistics 14, 511-528.""",
    "schwarz": """Schwarz, G. (1978). Estimating the dimension of a model. Annals of Statistics 6,
    461-464.""",
    "silhouette": """Rousseeuw, P. J. (1987). Silhouettes: a graphical aid to the interpretation and
    validation of cluster analysis. Journal of Computational and Applied Mathematics 20, 53-65.""",
    "sklearn": "scikit-learn: its clusterers, scores and bundled tables. scikit-learn.org.",
    "szekely": """Székely, G. J., Rizzo, M. L. and Bakirov, N. K. (2007). Measuring and testing
    dependence by correlation of distances. Annals of Statistics 35, 2769-2794.""",
    "visumap": "VisuMap. Quantifying dependency between attributes. Technical note.",
    "visumap-kmeans": "VisuMap. K-Mean clustering under no-optimal conditions. Technical note.",
    "vogelstein": """Vogelstein, J. T., Bridgeford, E. W., Wang, Q., Priebe, C. E., Maggioni, M. and
    Shen, C. (2019). Discovering and deciphering relationships across disparate data modalities.
    eLife.""",
    "ward": """Ward, J. H. (1963). Hierarchical grouping to optimize an objective function. Journal
    of the American Statistical Association 58, 236-244.""",
    "westfall": """Westfall, P. H. and Young, S. S. (1993). Resampling-Based Multiple Testing.
    Wiley.""",
    "wilks": """Wilks, S. S. (1935). The likelihood test of independence in contingency tables.
    Annals of Mathematical Statistics 6, 190-196.""",
    "wilson": """Wilson, E. B. (1927). Probable inference, the law of succession, and statistical
    inference. Journal of the American Statistical Association 22, 209-212.""",
}

_KMEANS = "[Lloyd (1982)](#lloyd), started by [k-means++](#arthur)"
_MIXTURE = "[Dempster, Laird and Rubin (1977)](#dempster)"
BASELINES = {
    **dict.fromkeys(("kmeans", "kmeans++", "block_kmeans", "centroid"), _KMEANS),
    "random_start": "[Lloyd (1982)](#lloyd), started at random rows",
    "mixture": f"{_MIXTURE}; where k is not given, [BIC](#schwarz) selects it",
    "block_mixture": _MIXTURE,
    "best_start": _KMEANS,
    **dict.fromkeys(("gap", "gap_maximum"), "[Tibshirani, Walther and Hastie (2001)](#gap)"),
    "prediction_strength": "[Tibshirani and Walther (2005)](#prediction-strength)",
    "gigr_resampling": "[Ben-Hur, Elisseeff and Guyon (2002)](#ben-hur), with GIGR",
    "rand_resampling": "[Ben-Hur and others](#ben-hur), with the [adjusted Rand index](#hubert)",
    "silhouette": "[Rousseeuw (1987)](#silhouette)",
    **dict.fromkeys(("hdbscan", "density"), "[Campello, Moulavi and Sander (2013)](#campello)"),
    "hierarchical": "[Ward (1963)](#ward)",
    "graph": "K-means on the spectral embedding of [scikit-learn](#sklearn)",
    "correlation": "[Pearson (1895)](#pearson)",
    "canonical_correlation": "[Hotelling (1936)](#hotelling)",
    "distance_correlation": "[Székely, Rizzo and Bakirov (2007)](#szekely)",
    "hsic": "[Gretton and others (2005)](#gretton)",
    "hsic_aggregated": "After [Albert and others (2022)](#albert), also over single columns",
    "mgc": "[Vogelstein and others (2019)](#vogelstein)",
}
