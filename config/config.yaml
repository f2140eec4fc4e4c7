# The full study. config/README.md explains every key.
seed: 2027
results: results

sweeps:
  - name: notes
    title: The notes' own experiments
    study: notes
    vary: {experiment: [6.1, 6.2, 6.3]}

  - name: grid
    title: Recovery over position, density and rotation
    vary:
      position: [0, 0.5, 1, 1.5, 2]
      density: [1, 0.2, 0.1, 0.05, 0.02]
      rotation: [0, 15, 30, 45]
    methods: [mce_threshold, mce, correlation]
    questions: [subspaces, density, centre, classing, rotation]

  - name: rows
    title: Finding the rows of a cluster
    vary:
      density: [1, 0.2, 0.05, 0.02, 0.005]
      position: [0, 2]
    methods: [mce, find_clusters, block_kmeans, block_mixture, correlation, kmeans]
    questions: [block_clusters, fitted]
    score: cell_match

  - name: limits
    title: The smallest cluster that can be found
    study: boundary
    replicates: 40
    vary:
      rows: [500, 2000, 10000, 50000]
      sd: [0.05, 0.25]
    fixed: {classings: [equal_count]}
    questions: [formula, rows_per_cell]

  - name: factors
    title: The detection boundary along each other axis
    study: boundary
    replicates: 25
    fixed: {rows: 2000, classings: [equal_count]}
    vary:
      change:
        - {}
        - {variables: 100}
        - {cluster_variables: 8}
        - {sd: 0.4}
        - {rows_per_cell: 10}
        - {rows_per_cell: 100}
        - {rotated_variables: 4}
        - {rotated_variables: 6}
        - {background: correlated, background_correlation: 0.3}
        - {background: skewed}
        - {background: mostly_zero}
    questions: [factors]

  - name: equal_alarms
    title: The methods at equal false-alarm rates
    study: boundary
    replicates: 40
    vary: {sd: [0.05, 0.25]}
    fixed: {rows: 1000, null_tables: 59}
    methods: [mce_threshold, mce, find_clusters]
    questions: [equal_false_alarms]

  - name: slide
    title: Sliding a cluster over a class bound
    replicates: 30
    vary:
      position: [0, 0.02, 0.04, 0.08, 0.12, 0.14, 0.16]
    fixed:
      clusters: [{variables: [3, 4, 5], rows: 100, sd: 0.02}]
    methods: [mce_threshold]
    questions: [splitting]

  - name: ordered
    title: What the order of the classes is worth
    replicates: 40
    vary:
      density: [0.2, 0.1, 0.05, 0.03, 0.02, 0.01]
    methods: [mce, window_scan]
    questions: [class_order]

  - name: orders
    title: Which order shows the blocks
    vary:
      clusters:
        - - {variables: [3, 4, 5], rows: 1000, centre: -2}
          - {variables: [8, 9, 10, 11, 12], rows: 1500, centre: 1.5}
        - - {variables: [1, 4, 7, 10], rows: 1000, centre: -2}
          - {variables: [2, 5, 8, 11], rows: 1000, centre: 2}
    methods: [mce]
    questions: [orders]

  - name: three_way
    title: Structure that only triples reveal
    vary:
      density: [1, 0.4, 0.2, 0.1, 0.05]
    fixed:
      clusters: [{variables: [3, 4, 5], rows: 10000, sd: 1, shape: xor}]
    methods: [mce, triples]
    questions: [triples]

  - name: real
    title: Real tables with known classes
    data: {sklearn: [iris, wine, breast_cancer, digits, diabetes]}
    replicates: 2
    methods: [find_clusters, choose_k, silhouette, mixture, hdbscan]
    questions: [real_tables]

  - name: staggered
    title: Staggered clusters with flat margins
    study: staggered
    vary: {angle: [0, 5, 10, 20, 30, 45, 60, 75, 90]}

  - name: skew
    title: Low entropy in one variable
    study: skew
    vary: {skew: [0, 0.5, 1, 1.5, 2]}

  - name: calibration
    title: False discoveries
    study: calibration
    replicates: 130
    vary:
      background: [normal, skewed, two_mode, counts, mostly_zero, rare_flags, missing]
      rows: [200, 500, 1200]

  - name: dependent_rows
    title: False discoveries in panels, sorted tables and time series
    study: calibration
    replicates: 100
    vary:
      background: [panel, sorted, autoregression, noisy_walk]
      rows: [50, 150, 600]
    fixed: {variables: 5}

  - name: smooth
    title: Dependence without clusters
    study: calibration
    replicates: 14
    vary:
      background: [correlated, correlated_heavy, correlated_skewed, correlated_sorted, line, parabola,
                   wave, funnel, hinge, logistic, factors, trait_flags, trait_ratings]
      rows: [200, 500, 1500]

  - name: kmeans
    title: K-means on the note's spectra
    study: kmeans
    replicates: 36
    vary:
      natural_clusters: [1, 2, 3, 4, 5]
      k: [2, 3, 4]
      separation: [2.5, 3, 3.5, 4.5, 6, 8]
    fixed: {runs: 5}
    questions: [fewer, equal, more, regrouping, overlap_equal, overlap_unequal, dips, restarts]

  - name: mixtures
    title: K-means on clusters of unequal size and width
    study: kmeans
    replicates: 20
    vary:
      dimensions: [1, 10, 50]
      size_ratio: [1, 10]
      width_ratio: [1, 4]
      separation: [2, 3, 4, 6, 8]
    fixed: {rows: 300}
    methods: [best_start, bayes]
    questions: [unequal]

  # The gap statistic has two selection rules. Each sweep uses the one that suits its data.
  - name: stability
    title: Selecting k by stability and by the usual criteria
    study: kmeans
    replicates: 8
    vary:
      dimensions: [1, 10, 50]
      natural_clusters: [2, 3, 5]
      separation: [1, 2, 3, 4, 6]
    fixed: {rows: 200}
    methods:
      [most_stable, gigr_resampling, rand_resampling, prediction_strength, gap_maximum, silhouette]
    questions: [stable_k, stable_real, resampling, alternatives]

  - name: choice
    title: Selecting k where clusters are unequal
    study: kmeans
    replicates: 10
    vary:
      dimensions: [1, 10]
      size_ratio: [1, 10]
      width_ratio: [1, 4]
      separation: [4, 8]
    fixed: {rows: 200}
    methods:
      [choose_k, most_stable, gigr_resampling, rand_resampling, prediction_strength, gap, silhouette]
    questions: [choice]

  - name: unimodal
    title: Stability and the choice of k on a single Gaussian
    study: kmeans
    replicates: 10
    vary:
      dimensions: [1, 10, 50]
      elongation: [1, 3]
    fixed: {natural_clusters: 1, k: 2, rows: 200}
    methods: [kmeans++, choose_k, prediction_strength, gap]
    questions: [stable_noise, no_clusters]

  - name: relations
    title: GIGR beside canonical correlation
    study: dependence
    replicates: 20
    vary:
      relation: [independent, linear, parabola, ring, categorical, dna]
    questions: [linear, non_linear, non_numeric, asymmetry]

  # Each claim on power rests on over 500 tables, which settles a difference of 0.05.
  - name: power_noise
    title: Power of tests of dependence against noise
    study: dependence
    replicates: 28
    vary:
      relation: &weak [slope, sum, bowl, wave, funnel, checkerboard]
      noise: [0.7, 1, 1.5]
    fixed: {rows: 100, shuffles: 59}
    methods:
      [table_gigr, gigr, distance_correlation, hsic, hsic_aggregated, mgc, canonical_correlation]
    questions: [rivals]

  - name: power_rows
    title: Power of tests of dependence against rows
    study: dependence
    replicates: 28
    vary: {relation: *weak, rows: [25, 40, 60]}
    fixed: {noise: 0.8, shuffles: 59}
    methods: &tests
      [table_gigr, distance_correlation, hsic, hsic_aggregated, mgc, canonical_correlation]
    questions: [few_rows]

  - name: power_columns
    title: Power of tests of dependence against irrelevant columns and rotation
    study: dependence
    replicates: 42
    vary: {relation: *weak, irrelevant: [4, 16], rotation: [0, 90]}
    fixed: {rows: 80, noise: 0.6, shuffles: 59}
    methods: *tests
    questions: [irrelevant, rotated]

  - name: granularity
    title: GIGR from the coarsest clustering to the finest
    study: dependence
    replicates: 20
    vary:
      relation: [independent, linear]
      k: [1, 3, 10, 30, 100, 500]
    fixed: {shuffles: 19}
    methods: [gigr]
    questions: [extremes, meaning]

  - name: independence
    title: GIGR of independent tables
    study: dependence
    replicates: 400
    vary: {rows: [100, 500]}
    fixed: {relation: independent, shuffles: 19}
    methods: [gigr]
    questions: [chance]

  - name: clusterers
    title: GIGR of a ring under each family of clusterers
    study: dependence
    replicates: 12
    vary:
      clusterer: [centroid, mixture, hierarchical, density, graph, grid]
    questions: [any_clusterer]

  - name: agreement
    title: Agreement between clustering algorithms
    study: agreement
    replicates: 8
    vary:
      dataset: [blobs, many_blobs, skewed, stripes, moons, rings, iris, wine]

datasets:
  - {name: wine, sklearn: wine}
  - {name: iris, sklearn: iris}
