name: surveytopics
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  # The rest comes through pip, because conda-forge's PyMC may lag. pyproject.toml declares it.
  - pip:
      - --constraint constraints.txt
      - --editable .[dev,lab,cluster]
