# All that building gpulua takes, from conda-forge and with no root. docs/install.md has the commands.
name: gpulua
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cmake >=3.20
  - ninja
  - pkg-config
  - lua 5.4.*
  - jansson
  - libedit
  - libopenblas
  # For a machine with no NVIDIA GPU, leave out the rest.
  - cuda-version 13.0.*
  - cuda-nvcc
  - cuda-nvrtc-dev
  - libcublas-dev
  - libcurand-dev
  - libcudnn-dev
