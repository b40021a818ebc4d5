// What the program calls its threads, streams and GPUs. A name is kept from the moment that it is
// given, even before hsa_init, and is in the catalog for as long as its subject lives. There is one
// set for the process, and any thread may call the functions here.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "rocprofd/records.h"

namespace rocprofd::agent {

class Catalog;

inline constexpr size_t kMaxGivenNameBytes = 256;
inline constexpr char kAgentThreadName[] = "rocprofd-agent";

struct NameableGpu {
  uint64_t hsa_agent;
  int64_t hip_device;  // -1 if HIP does not see it.
  uint32_t gpu_id;
};

// Called at each hsa_init. Names that were given earlier reach the catalog now.
void SendNamesTo(Catalog& catalog, std::vector<NameableGpu> gpus);

// The following functions may throw std::bad_alloc.
void NameThisThread(std::string_view name);
void NameStream(uint32_t stream_id, std::string_view name);
void NameHipDevice(int device, std::string_view name);
void NameHsaAgent(uint64_t agent, std::string_view name);
void ForgetName(rocprofd_name_subject_t subject, uint32_t id);

// Reads the name that pthread_setname_np() gave the calling thread, which has registered. It takes
// no lock, so a probe may call it. The name then waits for PublishThreadNames().
void NoteThreadName();
void PublishThreadNames();

}  // namespace rocprofd::agent
