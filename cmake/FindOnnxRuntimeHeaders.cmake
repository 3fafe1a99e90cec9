# Finds ONNX Runtime's headers as OnnxRuntimeHeaders::Headers. A plugin does not link to the runtime.
find_path(OnnxRuntimeHeaders_INCLUDE_DIR onnxruntime_ep_c_api.h
  PATH_SUFFIXES onnxruntime onnxruntime/core/session)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(OnnxRuntimeHeaders
  REQUIRED_VARS OnnxRuntimeHeaders_INCLUDE_DIR
  REASON_FAILURE_MESSAGE "Add their prefix to CMAKE_PREFIX_PATH, or set -DUPSWEEP_ONNXRUNTIME=OFF.")

if(OnnxRuntimeHeaders_FOUND AND NOT TARGET OnnxRuntimeHeaders::Headers)
  add_library(OnnxRuntimeHeaders::Headers INTERFACE IMPORTED)
  target_include_directories(OnnxRuntimeHeaders::Headers INTERFACE ${OnnxRuntimeHeaders_INCLUDE_DIR})
endif()
