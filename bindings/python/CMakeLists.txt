find_package(Python 3.10 COMPONENTS Interpreter Development.Module NumPy
  OPTIONAL_COMPONENTS Development.SABIModule QUIET)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind 2.12 CONFIG QUIET)
endif()
if(NOT nanobind_FOUND OR Python_NumPy_VERSION VERSION_LESS 2)
  set(needs "The Python package needs Python 3.10 with its headers, nanobind 2.12 and NumPy 2")
  if(SKBUILD)
    message(FATAL_ERROR "${needs}")
  endif()
  message(STATUS "${needs}, so it will not be built")
  return()
endif()

# From Python 3.12, one module serves every later version.
nanobind_add_module(upsweep_python STABLE_ABI NB_SUPPRESS_WARNINGS NOMINSIZE
  native/arrays.cpp native/call.cpp native/cuda.cpp native/devices.cpp native/dlpack.cpp
  native/drivers.cpp native/module.cpp native/numpy_reduce.cpp native/numpy_reduceat.cpp
  native/settings.cpp native/tensors.cpp
  native/torch.cpp native/torch_call.cpp native/torch_kernel.cpp native/torch_parameters.cpp
  native/torch_recorder.cpp)
upsweep_link_binding(upsweep_python)
target_link_libraries(upsweep_python PRIVATE Python::NumPy)
target_compile_options(upsweep_python PRIVATE -fopenmp-simd)
foreach(runtime nanobind-static nanobind-static-abi3)
  if(TARGET ${runtime})
    target_compile_options(${runtime} PRIVATE -w)
  endif()
endforeach()
# As for the library's own shapes, in src/CMakeLists.txt.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_options(upsweep_python PRIVATE -mstringop-strategy=libcall)
endif()

# The build folder holds the package as the wheel lays it out, with links to the sources.
set(package ${PROJECT_BINARY_DIR}/python/upsweep)
set_target_properties(upsweep_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS upsweep/*.py upsweep/*.pyi upsweep/py.typed upsweep/torch)
foreach(source IN LISTS sources ITEMS ${PROJECT_BINARY_DIR}/bin ${PROJECT_BINARY_DIR}/lib)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC RESULT ignored) # Windows may refuse.
endforeach()
if(UPSWEEP_ONNXRUNTIME)
  add_dependencies(upsweep_python upsweep_onnxruntime)
endif()

if(SKBUILD)
  upsweep_install_binary(upsweep_python .)
endif()
