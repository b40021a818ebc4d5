# Precompiles the libraries' headers for GCC, since parsing them takes half of a file's time.
# -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON turns it off. sanitizers.cmake does the same for Clang.

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  return()
endif()

set(empty_source ${PROJECT_BINARY_DIR}/empty.cc)
file(CONFIGURE OUTPUT ${empty_source} CONTENT "")
# A precompiled header needs equal flags, but only some targets get the first two from their
# libraries. -fpch-deps tells Ninja which files the precompiled header was made of.
set(shared_flags -pthread -DFMT_SHARED -fpch-deps)

# GCC uses them only with the flags they were made with, so each kind of target has its own.
function(rocprofd_precompile kind)
  add_library(${kind}_headers OBJECT EXCLUDE_FROM_ALL ${empty_source})
  target_compile_options(${kind}_headers PRIVATE ${shared_flags})
  target_precompile_headers(${kind}_headers PRIVATE ${CMAKE_CURRENT_LIST_DIR}/common_headers.h ${ARGN})
endfunction()

rocprofd_precompile(library)
rocprofd_precompile(program)
target_compile_options(program_headers PRIVATE -fPIE)
if(ROCPROFD_TESTS)
  rocprofd_precompile(unittest <gmock/gmock.h>)
  target_compile_options(unittest_headers PRIVATE -fPIE -O0)
  target_link_libraries(unittest_headers PRIVATE GTest::gmock)
endif()

function(rocprofd_reuse_headers target folder)
  get_target_property(type ${target} TYPE)
  get_target_property(libraries ${target} LINK_LIBRARIES)
  if(NOT folder MATCHES "^(capture|counters|daemon|client)" OR target MATCHES _fuzzer$)
    return()
  endif()
  target_compile_options(${target} PRIVATE ${shared_flags})
  if(GTest::gmock IN_LIST libraries)
    target_precompile_headers(${target} REUSE_FROM unittest_headers)
  elseif(type STREQUAL EXECUTABLE)
    target_precompile_headers(${target} REUSE_FROM program_headers)
  else()
    target_precompile_headers(${target} REUSE_FROM library_headers)
  endif()
endfunction()
cmake_language(DEFER CALL rocprofd_for_each_target rocprofd_reuse_headers ${PROJECT_SOURCE_DIR})
