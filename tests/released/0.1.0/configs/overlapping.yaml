# Three clusters whose subspaces overlap. Blocks are disjoint, so only clusters can be exact.
results: results/overlapping

sweeps:
  - name: overlapping
    replicates: 10
    vary:
      density: [1, 0.3, 0.1]
    fixed:
      rows: 5000
      variables: 12
      clusters:
        - {variables: [1, 2, 3], rows: 400, centre: -1, sd: 0.05}
        - {variables: [3, 4, 5, 6], rows: 400, centre: 1, sd: 0.05}
        - {variables: [6, 7, 8], rows: 400, centre: [0, 0.5, -0.5], sd: 0.1, shape: box}
    methods: [mce, find_clusters, block_kmeans]
