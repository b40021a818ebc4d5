// AMD's builds of ROCr hand their tables to rocprofiler-register before they load tools, and
// Debian's do not. As the first tool, this does it for them. The call is bound as theirs is, so a
// preloaded definition comes before the library's.

#include "tests/programs/stand_ins/register.h"
#include "tests/programs/stand_ins/tables.h"

extern "C" bool OnLoad(void* root, uint64_t, uint64_t, const char* const*) {
  constexpr uint32_t kVersion = 11800;
  uint64_t id = 0;
  const int status = rocprofiler_register_library_api_table(
      "hsa", [] { return kVersion; }, kVersion, &root, 1, &id);
  rocprofd::stand_in::Must(status == 0 && id != 0 ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR);
  return true;
}
