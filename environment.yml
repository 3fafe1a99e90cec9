# Everything that ./dev needs to build, test and lint. ./dev creates it under .env/.
# On macOS it leaves out the lines marked Linux, and uses Xcode's compiler and Metal.
name: upsweep
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain
  - gxx 14.* # Linux
  - sysroot_linux-64 2.28.* # Linux: the oldest glibc that the wheel runs on
  - cmake >=3.25
  - ninja
  - ccache
  - clang-tools 22.*
  - clang 22.* # clang-tidy's built-in headers
  - lld 22.* # Linux: links the sanitized and the Windows builds, many times sooner than GNU's linker
  # Libraries. A build outside this environment fetches the versions in cmake/dependencies.txt.
  - wgpu-native 27.*
  - webgpu-headers 0.0.0.2024.11.12.*
  - libhwy 1.4.*
  - inja 3.5.*
  - nlohmann_json 3.12.*
  - cli11 2.*
  - fmt 12.*
  - fast_float 8.*
  - gtest
  - cuda-nvrtc 13.0.* # Linux: compiles the CUDA kernels, when they are first used
  # The software GPU
  - mesa-lavapipe 26.* # Linux
  - libvulkan-loader # Linux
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
  - patchelf # Linux
  - pip
  - pip:
      - auditwheel # Linux
      - distributed
      - expecttest # For PyTorch's own samples of its operators
      - hypothesis
      - ml_dtypes
      - onnx==1.24.*
      - onnxruntime==1.32.*
      - torch_geometric
