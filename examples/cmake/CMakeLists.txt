# A project of your own that uses Upsweep. It shows all three ways; keep the one that you want.
cmake_minimum_required(VERSION 3.25)
project(row_offsets LANGUAGES CXX)

if(UPSWEEP_FOLDER)
  add_subdirectory(${UPSWEEP_FOLDER} upsweep)
elseif(UPSWEEP_REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(upsweep GIT_REPOSITORY ${UPSWEEP_REPOSITORY} GIT_TAG main)
  FetchContent_MakeAvailable(upsweep)
else()
  find_package(upsweep 0.1 REQUIRED)
endif()

add_executable(row_offsets main.cpp)
target_link_libraries(row_offsets PRIVATE upsweep::upsweep)
