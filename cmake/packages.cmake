# The Debian packages: `cpack --config build/CPackConfig.cmake -B DIR`.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The rocprofd authors <rocprofd@example.org>"
  CACHE STRING "The maintainer that the packages name")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "always-on profiler for AMD GPUs")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian_layout.cmake)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(control_dir ${PROJECT_SOURCE_DIR}/deploy/debian)
set(this_client "rocprofd-client (= ${PROJECT_VERSION})")

set(CPACK_DEBIAN_CLIENT_PACKAGE_NAME rocprofd-client)
set(CPACK_DEBIAN_CLIENT_DESCRIPTION
  "rocprofctl and the C library, which record on any node and read captures.\nThey need no ROCm.")
set(CPACK_DEBIAN_CLIENT_PACKAGE_SUGGESTS "bash-completion, libamd-comgr2, openssh-client, rocprofd")

# The agent uses whichever ROCm its process has, so it depends on none.
set(CPACK_DEBIAN_DAEMON_PACKAGE_NAME rocprofd)
set(CPACK_DEBIAN_DAEMON_DESCRIPTION
  "The daemon and its service, the agent for GPU processes, and a Slurm prolog.")
set(CPACK_DEBIAN_DAEMON_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_DAEMON_PACKAGE_DEPENDS "${this_client}, init-system-helpers (>= 1.65)")
# rocprofd-cleanup loads the node's runtime, if a traced program is killed.
set(CPACK_DEBIAN_DAEMON_PACKAGE_RECOMMENDS "libhsa-runtime64-1 | hsa-rocr")
set(CPACK_DEBIAN_DAEMON_PACKAGE_CONTROL_EXTRA conffiles postinst postrm prerm)
list(TRANSFORM CPACK_DEBIAN_DAEMON_PACKAGE_CONTROL_EXTRA PREPEND ${control_dir}/daemon/)

set(CPACK_DEBIAN_VGPU_PACKAGE_NAME rocprofd-vgpu)
set(CPACK_DEBIAN_VGPU_DESCRIPTION
  "A virtual GPU, on which the HIP and HSA runtimes run without hardware.")
set(CPACK_DEBIAN_VGPU_PACKAGE_SUGGESTS rocprofd)

set(CPACK_DEBIAN_DEV_PACKAGE_NAME rocprofd-dev)
set(CPACK_DEBIAN_DEV_DESCRIPTION "The headers of the C API, and the .proto files of the gRPC API.")
set(CPACK_DEBIAN_DEV_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_DEV_PACKAGE_DEPENDS ${this_client})

set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
