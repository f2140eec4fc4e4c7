# Public collections in a directory, as listed in docs/accuracy.md: `make accuracy DATA=DIRECTORY`.
results: results/collections

sweeps:
  - name: real
    title: Real tables with known classes
    data: {files: $DATA/real}
    replicates: 3
    methods:
      - find_clusters
      - {name: choose_k, settings: {k_max: 32}}
      - silhouette

  - name: partitions
    title: The number of clusters
    data: {files: $DATA/partitions}
    replicates: 3
    methods:
      - {name: choose_k, settings: {k_max: 16}}
      - silhouette

  - name: hics
    title: Blocks of variables in the sets of HiCS
    data: {files: $DATA/hics}
    replicates: 3
    methods: [find_blocks, correlation]

  - name: bfi
    title: The five scales of a questionnaire
    data:
      files: $DATA/tables/bfi.csv
      truth: bfi.truth.json
      exclude: [rownames, gender, education, age]
    replicates: 3
    methods: [find_blocks, correlation]

  - name: opensubspace
    title: Subspace clusters in the sets of OpenSubspace
    data: {files: $DATA/opensubspace}
    replicates: 3
    methods: [find_clusters, block_mixture]

  - name: elki
    title: Subspace clusters in the sets of ELKI
    data: {files: $DATA/elki}
    replicates: 3
    methods: [find_clusters, block_mixture]
