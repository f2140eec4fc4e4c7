# What k-means does when it is asked for too few or too many clusters. Under a minute.
results: results/classroom

sweeps:
  - name: classroom
    study: kmeans
    replicates: 10
    vary:
      natural_clusters: [1, 2, 3, 4, 5]
      k: [2, 3, 4]
