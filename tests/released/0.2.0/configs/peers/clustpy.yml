# ClustPy is built from source. It asks for PyTorch, whose build on PyPI would bring CUDA.
channels: [conda-forge]
dependencies:
  - python=3.11
  - pytorch-cpu
  - torchvision
  - c-compiler
  - matplotlib-base
  - pandas
  - scikit-learn
  - pip
  - pip: [clustpy==0.0.3]
