# The notes' clusters in a normal background, and in one of Student's t with 3 degrees of freedom.
results: results/heavy_tailed

sweeps:
  - name: tails
    replicates: 10
    vary:
      background: [normal, heavy_tailed]
      density: [1, 0.2, 0.05]
    methods: [mce, find_clusters, correlation]
