# Writes OUTPUT, a C++ file that holds every .wgsl file under ROOT. Run with cmake -P.
# With WITHOUT_COMMENTS, it leaves out their lines of comment.
file(GLOB_RECURSE files RELATIVE ${ROOT} ${ROOT}/*.wgsl)
set(entries "")
foreach(file IN LISTS files)
  file(READ ${ROOT}/${file} text)
  if(WITHOUT_COMMENTS)
    string(REGEX REPLACE "\n *//[^\n]*" "" text "\n${text}")
  endif()
  string(REGEX REPLACE "\\.wgsl$" "" name ${file})
  string(APPEND entries "    {\"${name}\", R\"wgsl(${text})wgsl\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"backend/webgpu/plan/sources.hpp\"

std::span<const upsweep::plan::ShaderSource> upsweep::plan::shader_sources() {
  static constexpr ShaderSource sources[] = {
${entries}  };
  return sources;
}
")
