// Stands in for rocprofiler-register in a process that has the SDK.

#include "tests/programs/stand_ins/register.h"

int rocprofiler_register_library_api_table(const char* library, uint32_t (*import)(),
                                           uint32_t version, void** tables, uint64_t table_count,
                                           uint64_t* id) {
  // Whoever comes between the runtime and this must pass every argument on.
  if (import() != version || table_count != 1) return 1;
  *id = 1;
  return rocprofiler_set_api_table(library, version, 0, tables, table_count);
}
