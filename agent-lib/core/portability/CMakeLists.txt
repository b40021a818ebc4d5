# glibc 2.34 moved these functions into libc and gave them a new version. So the agent is linked
# against stubs that have the names of their old libraries. It then asks for the functions without a
# version, and for those libraries, which every glibc has.
function(rocprofd_old_library name version)
  list(TRANSFORM ARGN REPLACE ".+" "void \\0(void) {}\n" OUTPUT_VARIABLE definitions)
  string(CONCAT text ${definitions})
  file(CONFIGURE OUTPUT ${name}.c CONTENT "${text}")
  add_library(old_lib${name} SHARED ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
  target_link_options(old_lib${name} PRIVATE -nostdlib)
  set_target_properties(old_lib${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version}
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} EXPORT_COMPILE_COMMANDS OFF)
endfunction()

rocprofd_old_library(dl 2 dlclose dlerror dlinfo dlopen dlsym)
# With the first two here, nothing is needed of glibc that musl lacks, so Alpine's programs start too.
rocprofd_old_library(pthread 0 __tls_get_addr pthread_atfork
  __pthread_key_create pthread_attr_getstacksize pthread_attr_setstacksize pthread_create
  pthread_detach pthread_join pthread_key_create pthread_mutex_trylock pthread_once
  pthread_setname_np pthread_setspecific pthread_sigmask)
