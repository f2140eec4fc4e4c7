# StepMix's latent class models, and the Leiden algorithm.
channels: [conda-forge]
dependencies:
  - python=3.14
  - pandas
  - scikit-learn
  - pip
  - pip: [stepmix==3.0.0, leidenalg==0.12.0]
