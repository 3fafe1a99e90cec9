# The tools of ./dev web, which creates them under .env-web/. JavaScript tools are in package.json.
name: upsweep-web
channels:
  - conda-forge
  - nodefaults
dependencies:
  - emscripten 4.0.9
  - nodejs 24.*
  - cmake >=3.25
  - ninja
  # The software GPU, for the test in Node
  - mesa-lavapipe 26.*
  - libvulkan-loader
  # Headers only
  - inja 3.5.*
  - nlohmann_json 3.12.*
  - fmt 12.*
  - fast_float 8.*
