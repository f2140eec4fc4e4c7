# Ours beside published methods; see docs/accuracy.md. `make compare DATA=FOLDER` adds a sweep for
# each collection of tables in FOLDER. A peer runs at its defaults and, as NAME_best, at the settings
# of a grid that score best on each table.
results: results/compare

sweeps:
  - name: planted
    title: Planted subspace clusters
    replicates: 1
    vary: {position: [0, 2], density: [0.2, 0.05]}
    fixed: {rows: 2000}
    questions: []
    methods:
      - find_clusters
      - block_mixture
      - mixture
      - hdbscan
      - &proclus
        name: proclus
        command: Rscript peers/subspace.R {data} {answer} ProClus {k} {d}
        settings: {k: 4, d: 3}
        environment: peers/r.yml
        standardize: true
        timeout: 10
      - {<<: *proclus, name: proclus_best, best_of: {k: [2, 3, 6, 10], d: [0.25, 0.5, 0.8]}}
      - &clique
        <<: *proclus
        name: clique
        command: Rscript peers/subspace.R {data} {answer} CLIQUE {xi} {tau}
        settings: {xi: 10, tau: 0.2}
      - {<<: *clique, name: clique_best, best_of: {xi: [10, 30], tau: [0.05, 0.1]}}
      - &p3c
        <<: *proclus
        name: p3c
        command: Rscript peers/subspace.R {data} {answer} P3C {alpha} {threshold}
        settings: {alpha: 0.005, threshold: 19}
      - {<<: *p3c, name: p3c_best, best_of: {threshold: [5, 60]}}
      - &mclust
        <<: *proclus
        name: mclust
        command: Rscript peers/mclust.R {data} {answer} {seed} {k}
        settings: {k: bic}
        timeout: 60
      - &autonr
        name: autonr
        call: peers/autonr.py:find
        settings: {repetitions: 15, outliers: true, clustering: 1}
        environment: peers/clustpy.yml
        standardize: true
        timeout: 20
      - <<: *autonr
        name: autonr_best
        best_of: {repetitions: [2], outliers: [false]}

  - name: bundled
    title: scikit-learn's tables and their classes
    data: {sklearn: [iris, wine, breast_cancer]}
    replicates: 1
    methods:
      - find_clusters
      - choose_k
      - silhouette
      - mixture
      - hdbscan
      - *proclus
      - {<<: *proclus, name: proclus_best, best_of: {k: [2, 3, 6, 10], d: [0.8]}}
      - *clique
      - {<<: *clique, name: clique_best, best_of: {xi: [4], tau: [0.4]}}
      - *p3c
      - {<<: *p3c, name: p3c_best, best_of: {threshold: [60]}}
      - *mclust
      - {<<: *mclust, name: mclust_best, best_of: {k: [2, 3, 6]}}
      - *autonr
      - <<: *autonr
        name: autonr_best
        best_of: {repetitions: [2], outliers: [false], clustering: [1, 2]}
