# Builds programs for the ROCm runtimes. Each is compiled once, against the system's headers, and
# linked once per runtime.

set(ROCPROFD_GPU_ARCHS gfx90a CACHE STRING "The GPU architectures to compile HIP programs for")

find_path(HSA_INCLUDE_DIR hsa/hsa.h PATHS /opt/rocm/include REQUIRED)
find_library(HSA_LIBRARY hsa-runtime64 PATHS /opt/rocm/lib REQUIRED)
find_library(HIP_LIBRARY amdhip64 PATHS /opt/rocm/lib REQUIRED)
find_program(HIPCC hipcc PATHS /opt/rocm/bin REQUIRED)
find_program(AMDGPU_CLANG NAMES amdclang clang-15 clang-17 clang PATHS /opt/rocm/bin REQUIRED)

# Defines rocm-VERSION::hsa and rocm-VERSION::hip, whose users get an rpath from CMake, and
# rocm-VERSION::loader for a program that opens those itself. The rest are options for the linker.
function(rocprofd_add_runtime version hsa_library hip_library)
  add_library(rocm-${version}::loader INTERFACE IMPORTED GLOBAL)
  # A prefix brings its own, newer libstdc++, which only the dynamic loader will see.
  target_link_options(rocm-${version}::loader INTERFACE LINKER:--allow-shlib-undefined ${ARGN})
  foreach(api hsa hip)
    add_library(rocm-${version}::${api} SHARED IMPORTED GLOBAL)
    set_target_properties(rocm-${version}::${api} PROPERTIES
      IMPORTED_LOCATION ${${api}_library} INTERFACE_LINK_LIBRARIES rocm-${version}::loader)
  endforeach()
  set(ROCPROFD_RUNTIMES ${ROCPROFD_RUNTIMES} ${version} PARENT_SCOPE)
endfunction()

set(ROCPROFD_SYSTEM_RUNTIME 5.2.3)
rocprofd_add_runtime(${ROCPROFD_SYSTEM_RUNTIME} ${HSA_LIBRARY} ${HIP_LIBRARY})
if(ROCPROFD_ROCM6_PREFIX)
  rocprofd_add_runtime(6.3.3
    ${ROCPROFD_ROCM6_PREFIX}/lib/libhsa-runtime64.so ${ROCPROFD_ROCM6_PREFIX}/lib/libamdhip64.so)
endif()
if(ROCPROFD_ROCM7_ROOT)
  # It needs its own C library and dynamic loader. The older kind of rpath also serves the libraries
  # that those load.
  set(ROCPROFD_ROCM7_LIBRARIES ${ROCPROFD_ROCM7_ROOT}/usr/lib/x86_64-linux-gnu)
  rocprofd_add_runtime(7
    ${ROCPROFD_ROCM7_LIBRARIES}/libhsa-runtime64.so.1 ${ROCPROFD_ROCM7_LIBRARIES}/libamdhip64.so.7
    LINKER:--dynamic-linker=${ROCPROFD_ROCM7_LIBRARIES}/ld-linux-x86-64.so.2
    LINKER:--disable-new-dtags,-rpath=${ROCPROFD_ROCM7_LIBRARIES})
endif()

# Links NAME_object into tests/rocm-VERSION/NAME for every runtime. The target NAME builds them all.
function(rocprofd_link_per_runtime name api)
  add_custom_target(${name})
  foreach(version ${ROCPROFD_RUNTIMES})
    add_executable(${name}-${version} $<TARGET_OBJECTS:${name}_object>)
    target_link_libraries(${name}-${version} PRIVATE ${ARGN} rocm-${version}::${api})
    add_dependencies(${name}-${version} ${name}_object)
    set_target_properties(${name}-${version} PROPERTIES OUTPUT_NAME ${name} LINKER_LANGUAGE CXX
      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/rocm-${version})
    add_dependencies(${name} ${name}-${version})
  endforeach()
endfunction()

# rocprofd_hsa_program(NAME SOURCE [LIBRARY...])
function(rocprofd_hsa_program name source)
  add_library(${name}_object OBJECT ${source})
  target_include_directories(${name}_object SYSTEM PRIVATE ${HSA_INCLUDE_DIR})
  target_link_libraries(${name}_object PRIVATE ${ARGN})
  rocprofd_link_per_runtime(${name} hsa ${ARGN})
endfunction()

# Compiles SOURCE with hipcc. $<TARGET_OBJECTS:NAME> is the result.
function(rocprofd_hip_object name source)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  list(TRANSFORM ROCPROFD_GPU_ARCHS PREPEND --offload-arch= OUTPUT_VARIABLE architectures)
  add_custom_command(OUTPUT ${object}
    COMMAND ${HIPCC} ${architectures} -std=c++17 -O2 -gline-tables-only -fPIC -Wall -Wextra
      $<$<BOOL:${ROCPROFD_WERROR}>:-Werror> -Wno-unused-command-line-argument
      -I${PROJECT_SOURCE_DIR} -MD -MF ${object}.d
      -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${object}
    DEPENDS ${source} DEPFILE ${object}.d COMMAND_EXPAND_LISTS VERBATIM
    COMMENT "Building HIP object ${name}.o")
  add_custom_target(${name}_hipcc DEPENDS ${object})
  add_library(${name} OBJECT IMPORTED)
  set_target_properties(${name} PROPERTIES IMPORTED_OBJECTS ${object})
  add_dependencies(${name} ${name}_hipcc)
endfunction()

# rocprofd_hip_program(NAME SOURCE [LIBRARY...])
function(rocprofd_hip_program name source)
  rocprofd_hip_object(${name}_object ${source})
  rocprofd_link_per_runtime(${name} hip ${ARGN})
endfunction()

# Compiles the OpenCL file SOURCE to tests/NAME.hsaco, for the first of ROCPROFD_GPU_ARCHS.
function(rocprofd_code_object name source)
  set(output ${PROJECT_BINARY_DIR}/tests/${name}.hsaco)
  list(GET ROCPROFD_GPU_ARCHS 0 architecture)
  add_custom_command(OUTPUT ${output}
    COMMAND ${AMDGPU_CLANG} -x cl -cl-std=CL2.0 -target amdgcn-amd-amdhsa -mcpu=${architecture}
      -nogpulib -O2 ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${output}
    DEPENDS ${source} VERBATIM COMMENT "Building code object ${name}.hsaco")
  add_custom_target(${name}_hsaco ALL DEPENDS ${output})
endfunction()
