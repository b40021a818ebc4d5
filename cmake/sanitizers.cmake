# Builds with a sanitizer, and the fuzzers. scripts/sanitize and scripts/fuzz configure them.

set(ROCPROFD_SANITIZE "" CACHE STRING "address (with undefined behaviour) or thread; needs Clang")
option(ROCPROFD_FUZZ_COVERAGE "Tell libFuzzer which code each input reaches" OFF)

# rocprofd_fuzzer(x_fuzzer.cc LIBRARY...) makes fuzzers/x_fuzzer. Without AddressSanitizer it is
# only compiled, for the compiler's and the linter's eyes.
function(rocprofd_fuzzer source)
  if(NOT ROCPROFD_TESTS)
    return()
  endif()
  cmake_path(GET source STEM name)
  if(ROCPROFD_SANITIZE STREQUAL address)
    add_executable(${name} ${source})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzzers)
  else()
    add_library(${name} OBJECT ${source})
    target_compile_options(${name} PRIVATE -O0)
  endif()
  target_link_libraries(${name} PRIVATE rocprofd_fuzzing ${ARGN})
  add_dependencies(fuzzers ${name})
endfunction()
add_custom_target(fuzzers)

if(ROCPROFD_TESTS)
  add_library(gpu_program_options OBJECT tests/sanitizers/gpu_program_options.c)
  add_library(plain_new OBJECT tests/sanitizers/plain_new.cc)
endif()

if(NOT ROCPROFD_SANITIZE)
  return()
endif()

set(sanitize -fsanitize=${ROCPROFD_SANITIZE})
if(ROCPROFD_SANITIZE STREQUAL address)
  list(APPEND sanitize -fsanitize=undefined -fno-sanitize-recover=all)
endif()
# The sanitizer's runtime is shared, so that a program and its preloaded libraries use one copy.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} --print-file-name=libclang_rt.asan-x86_64.so
  OUTPUT_VARIABLE library)
cmake_path(GET library PARENT_PATH libraries)
set(runtime -shared-libsan LINKER:-rpath,${libraries})
# These flags are given last, so that a target's cannot differ from the precompiled header's.
set(instrument ${sanitize} -fPIC -pthread -gline-tables-only -fno-omit-frame-pointer -w
  -D_GLIBCXX_ASSERTIONS -DFMT_SHARED)
if(ROCPROFD_FUZZ_COVERAGE)
  list(APPEND instrument -O1 -fsanitize=fuzzer-no-link)
else()
  list(APPEND instrument -O0)
endif()

# Parsing these headers would be half of the build.
set(common_headers ${PROJECT_BINARY_DIR}/common_headers.pch)
add_custom_command(OUTPUT ${common_headers}
  COMMAND ${CMAKE_CXX_COMPILER} -std=gnu++20 ${instrument} -fpch-instantiate-templates
    -Xclang -fno-pch-timestamp -MD -MF ${common_headers}.d
    -x c++-header ${CMAKE_CURRENT_LIST_DIR}/common_headers.h -o ${common_headers}
  DEPFILE ${common_headers}.d)
add_custom_target(common_headers DEPENDS ${common_headers})

function(rocprofd_instrument target folder)
  # The virtual GPU's threads stand for hardware, whose accesses no sanitizer would see.
  if(target STREQUAL plain_new OR (ROCPROFD_SANITIZE STREQUAL thread AND folder MATCHES "^virtual-gpu"))
    return()
  endif()
  get_target_property(type ${target} TYPE)
  target_compile_options(${target} PRIVATE ${instrument})
  target_link_options(${target} PRIVATE ${sanitize})
  if(NOT target MATCHES _fuzzer$)  # libFuzzer would put libstdc++ before the runtime.
    target_link_options(${target} PRIVATE ${runtime})
  endif()
  if(folder MATCHES "^(tests/programs|benchmarks/programs|examples/hip|counting|cleanup)" AND type STREQUAL EXECUTABLE)
    target_link_libraries(${target} PRIVATE gpu_program_options)
  elseif(ROCPROFD_SANITIZE STREQUAL thread AND type STREQUAL EXECUTABLE)
    target_link_libraries(${target} PRIVATE plain_new)
  endif()
  if(folder MATCHES "^(base|proto|capture|counters|daemon|client)")
    target_compile_options(${target} PRIVATE -include-pch ${common_headers})
    add_dependencies(${target} common_headers)
  endif()
endfunction()
cmake_language(DEFER CALL rocprofd_for_each_target rocprofd_instrument ${PROJECT_SOURCE_DIR})

function(rocprofd_exempt_from_checks)
  # These files call other libraries through declarations of our own, whose types have other names.
  set_property(SOURCE agent-lib/hsa/dispatch_table.cc agent-lib/libraries/hip_calls.cc
    agent-lib/libraries/hsa_lifetime.cc agent-lib/libraries/markers.cc agent-lib/libraries/rccl_calls.cc
    agent-lib/sources/thread_trace/aqlprofile_programs.cc client/thread_trace/decoder.cc
    DIRECTORY agent-lib client/pc_sampling APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=function)
  # RCCL opens a null path, which the hooks pass on.
  set_property(SOURCE virtual-gpu/preload/file_hooks.cc
    DIRECTORY virtual-gpu APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=nonnull-attribute)
endfunction()
cmake_language(DEFER CALL rocprofd_exempt_from_checks)
