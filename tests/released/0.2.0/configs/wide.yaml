# One small subspace among up to 500 variables.
results: results/wide

sweeps:
  - name: wide
    replicates: 5
    vary:
      variables: [50, 200, 500]
    fixed:
      rows: 2000
      clusters: [{variables: [1, 2, 3], rows: 200, centre: 1, sd: 0.05}]
    methods: [mce, find_clusters, correlation]
