// How a runtime's tables reach rocprofiler-sdk. Both return 0 for success.
#pragma once

#include <cstdint>

extern "C" {

// A runtime calls this in librocprofiler-register.so.0, before it loads any other tool.
int rocprofiler_register_library_api_table(const char* library, uint32_t (*import)(),
                                           uint32_t version, void** tables, uint64_t table_count,
                                           uint64_t* id);

// That library then calls this in the SDK.
int rocprofiler_set_api_table(const char* library, uint64_t version, uint64_t instance,
                              void** tables, uint64_t table_count);
}
