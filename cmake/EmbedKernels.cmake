# Writes OUTPUT, a C++ file that holds the CUDA source FILES for NVRTC. Run with cmake -P.
set(entries "")
foreach(file IN LISTS FILES)
  file(READ ${file} text)
  string(APPEND entries "    {\"${file}\", R\"cuda(${text})cuda\"},\n")
endforeach()
string(SHA256 hash "${entries}")
file(WRITE ${OUTPUT} "#include \"backend/cuda/runtime/sources.hpp\"

std::span<const upsweep::cuda::KernelSource> upsweep::cuda::kernel_sources() {
  static constexpr KernelSource sources[] = {
${entries}  };
  return sources;
}

const char* upsweep::cuda::kernel_sources_hash() { return \"${hash}\"; }
")
