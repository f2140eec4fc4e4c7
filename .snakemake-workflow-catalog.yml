usage:
  mandatory-flags:
    desc: >-
      Snakemake must run in a Python environment that has the entrospace package, as README.md
      describes. These flags select its persistent workers, which a module does not get by default.
    flags: --executor entrospace
  software-stack-deployment:
    conda: false
    apptainer: false
    apptainer+conda: false
  report: true
