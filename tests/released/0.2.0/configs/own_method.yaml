# A method of your own, scored on the same datasets as the built-in ones.
results: results/own_method

sweeps:
  - name: comparison
    replicates: 10
    vary:
      density: [1, 0.2, 0.05]
      position: [0, 2]
    methods:
      - mce
      - find_clusters
      - {name: mine, call: "own_method.py:find", settings: {errors: 5}}
