// ROCTx's C interface. Neither Debian nor conda-forge packages the library, so the tests have one
// of their own behind it, in roctx.cc.
#pragma once

#include <cstdint>

extern "C" {
void roctxMarkA(const char* text);
int roctxRangePushA(const char* text);
int roctxRangePop();
uint64_t roctxRangeStartA(const char* text);
void roctxRangeStop(uint64_t id);
int roctxNameOsThread(const char* name);
int roctxNameHipStream(const char* name, const void* stream);
int roctxNameHipDevice(const char* name, int device);
}
