# Your method and your generator (benchmark.py), and mclust in R (benchmark.R), ranked beside ours.
# The environment of the R method (benchmark.yml) is built once, by micromamba, mamba or conda.
results: results/benchmark

sweeps:
  - name: spirals
    data: {call: "benchmark.py:make"}
    replicates: 5
    vary:
      turns: [0.25, 0.5, 1]         # a setting of the generator
      mine.neighbours: [5, 10, 40]  # a setting of one method; the others run once
    methods:
      - choose_k
      - hdbscan
      - {name: mine, call: "benchmark.py:find"}
      - {name: ward, call: "sklearn.cluster:AgglomerativeClustering", settings: {n_clusters: 2}}
      - name: mclust
        command: Rscript benchmark.R {data} {answer} {seed} {most}
        settings: {most: 4}
        environment: benchmark.yml
        timeout: 60
