# The whole pipeline in under a minute. It has too few replicates to settle most claims.
results: results/quick

sweeps:
  - name: notes
    title: The notes' own experiments
    study: notes
    replicates: 3
    vary: {experiment: [6.1, 6.2, 6.3]}

  - name: grid
    title: Recovery over position, density and rotation
    replicates: 3
    vary:
      position: [0, 2]
      density: [1, 0.05]
      rotation: [0, 45]
    methods: [mce_threshold, mce, find_clusters, block_kmeans, correlation, kmeans]
    questions: [subspaces, block_clusters, classing]

  - name: limits
    title: The smallest cluster that can be found
    study: boundary
    replicates: 12
    vary: {rows: [500, 2000]}
    fixed: {classings: [equal_count]}
    questions: [formula]

  - name: kmeans
    title: K-means on values that gather at a few places
    study: kmeans
    replicates: 3
    vary: {natural_clusters: [2, 3, 4]}
    fixed: {runs: 4}

  - name: relations
    title: GIGR beside canonical correlation
    study: dependence
    replicates: 3
    vary: {relation: [independent, ring]}

  - name: agreement
    title: Agreement between clustering algorithms
    study: agreement
    replicates: 3
    fixed: {dataset: moons, rows: 200}
