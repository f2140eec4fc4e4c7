# How well find_clusters recovers planted clusters, and how often it finds false ones:
# .venv/bin/snakemake --cores 2 --configfile config/planted.yaml
results: results/planted

sweeps:
  - name: sizes
    title: The notes' clusters at several sizes
    vary: {position: [0, 2], density: [4, 1, 0.05, 0.02]}
    methods: &methods [find_clusters]
    questions: []

  - name: turned
    title: The notes' clusters, turned by 45 degrees
    vary: {position: [0, 2]}
    fixed: {rotation: 45}
    methods: *methods
    questions: []

  - name: backgrounds
    title: The notes' clusters in other backgrounds
    vary: {background: [skewed, heavy_tailed]}
    methods: *methods
    questions: []

  - name: gaps
    title: The notes' clusters with a tenth of the values missing
    data: {call: "accuracy/generators.py:generate_missing_values"}
    fixed: {fraction: 0.1}
    methods: *methods

  - name: sharing
    title: Two clusters in different variables that share half their rows
    fixed:
      clusters:
        - {variables: [1, 2, 3], rows: 1000, centre: 1}
        - {variables: [6, 7, 8], rows: 1000, centre: -0.5, shares: 0.5}
    methods: *methods
    questions: []

  - name: boxes
    title: Two boxes in a uniform background
    fixed:
      background: uniform
      clusters:
        - {variables: [1, 2, 3], rows: 500, centre: 1, sd: 0.2, shape: box}
        - {variables: [3, 6, 7], rows: 500, centre: -1, sd: 0.2, shape: box}
    methods: *methods
    questions: []

  - name: blobs
    title: Blobs, with and without noise variables
    data: {call: "accuracy/generators.py:generate_blobs"}
    vary: {rows: [150, 500, 2000], noise: [0, 5]}
    methods: *methods

  # Without clusters, `exact` is the share of tables in which a method finds none.
  - name: independent
    title: Independent columns
    vary:
      background:
        [normal, uniform, heavy_tailed, skewed, two_mode, counts, mostly_zero, rare_flags, missing, mixed]
      rows: [200, 2000, 10000]
    fixed: {clusters: []}
    methods: *methods
    questions: []

  - name: smooth
    title: Dependence without clusters
    data: {call: "accuracy/generators.py:generate_smooth_table"}
    vary:
      shape:
        [correlated, correlated_heavy, correlated_skewed, line, parabola, tanh, ndtr, cube, cube_root,
         wave, funnel, hinge, logistic, factors, trait_flags, trait_ratings]
      rows: [50, 200, 2000, 20000]
    methods: *methods
