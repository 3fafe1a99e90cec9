# Everything that ./dev needs to build, test and lint. ./dev creates it under .env/.
name: upsweep
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain
  - gxx 14.*
  - cmake >=3.25
  - ninja
  - ccache
  - clang-tools 22.*
  - clang 22.* # clang-tidy's built-in headers
  # Libraries. A build outside this environment fetches these versions: see cmake/Dependencies.cmake.
  - wgpu-native 27.*
  - webgpu-headers 0.0.0.2024.11.12.*
  - libhwy 1.4.*
  - inja 3.5.*
  - nlohmann_json 3.12.*
  - cli11 2.*
  - fmt 12.*
  - gtest
  - cuda-nvrtc 13.0.* # Compiles the CUDA kernels, when they are first used
  # The software GPU
  - mesa-lavapipe 26.*
  - libvulkan-loader
  # Scripts and command-line tests
  - python 3.12.*
  - numpy 2.*
  - pytest
  - ruff
  - mypy
  # The Python package and the ONNX Runtime plugin
  - nanobind 2.*
  - onnxruntime-cpp 1.24.* *cpu # For its headers
  # Their tests and examples
  - pytorch 2.13.* cpu_generic*
  - pip
  - pip:
      - distributed
      - expecttest # For PyTorch's own samples of its operators
      - hypothesis
      - ml_dtypes
      - onnx==1.24.*
      - onnxruntime==1.32.*
      - torch_geometric
