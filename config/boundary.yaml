# A denser map of the detection boundary than the full study's. docs/power.md shows its figure.
seed: 2027
results: results/boundary

sweeps:
  - name: axes
    title: The detection boundary along each axis
    study: boundary
    replicates: 40
    fixed: {rows: 2000}
    vary:
      change:
        - {}
        - {rows: 500}
        - {rows: 1000}
        - {rows: 5000}
        - {rows: 20000}
        - {rows: 100000, classings: [equal_count]}
        - {sd: 0.02}
        - {sd: 0.1}
        - {sd: 0.2}
        - {sd: 0.4}
        - {cluster_variables: 2}
        - {cluster_variables: 5}
        - {cluster_variables: 10}
        - {rows_per_cell: 2}
        - {rows_per_cell: 7}
        - {rows_per_cell: 125}
        - {rotated_variables: 3}
        - {rotated_variables: 4}
        - {rotated_variables: 6}
        - {rotated_variables: 15}
        - {background: correlated, background_correlation: 0.3}
        - {background: skewed}
        - {background: mostly_zero}
        - {background: heavy_tailed}
    questions: [factors]

  - name: wide
    title: The detection boundary in wide tables
    study: boundary
    replicates: 20
    fixed: {rows: 1000, classings: [equal_count]}
    vary: {variables: [15, 100, 400, 2000]}
    questions: [formula]
