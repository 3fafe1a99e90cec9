# Has Clang parse the heavy headers once for the targets that are given, which it then compiles unoptimised.
function(upsweep_share_precompiled_headers)
  file(CONFIGURE OUTPUT no_code.cpp CONTENT "")
  add_library(shared_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/no_code.cpp)
  target_link_libraries(shared_headers PRIVATE fmt::fmt)
  target_precompile_headers(shared_headers PRIVATE
    <algorithm> <array> <bit> <charconv> <chrono> <cmath> <filesystem> <fstream> <functional> <future>
    <map> <memory> <mutex> <numeric> <optional> <random> <ranges> <set> <span> <string> <thread>
    <variant> <vector> <fmt/format.h> <fmt/ranges.h>)

  # -Xclang outranks the levels that single targets and files ask for.
  set(unoptimised "SHELL:-Xclang -O0" "SHELL:-Xclang -fno-validate-pch")
  target_compile_options(shared_headers PRIVATE ${unoptimised})
  foreach(target IN LISTS ARGN)
    get_target_property(type ${target} TYPE)
    if(type MATCHES "EXECUTABLE|STATIC_LIBRARY|OBJECT_LIBRARY")
      target_compile_options(${target} PRIVATE ${unoptimised})
      target_precompile_headers(${target} REUSE_FROM shared_headers)
    endif()
  endforeach()
endfunction()
