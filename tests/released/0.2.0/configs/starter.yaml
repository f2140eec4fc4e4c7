# A small sweep to start from. Any setting under `fixed` can move to `vary`, as a list.
seed: 2027
results: results/starter

sweeps:
  - name: starter
    replicates: 10
    vary:
      density: [1, 0.2, 0.05]
      position: [0, 2]
    fixed:
      rows: 10000
      variables: 15
    methods: [mce, find_clusters]

# Your own tables, such as [{name: survey, path: data/survey.csv}].
datasets: []
