// The runtime's PC sampling, which came in ROCm 6.2 and so is not in the oldest headers.
#pragma once

#include <hsa/hsa.h>

#include <string>

#include "agent-lib/hsa/devices.h"
#include "rocprofd/abi/pc_sampling.h"

namespace rocprofd::agent {

// ROCm 7 has stochastic sampling, and keeps within its buffer of samples.
bool IsRocm7OrLater();

struct SamplingApi {
  enum Method : uint32_t { kHostTrapMethod = 0, kStochasticMethod = 1 };
  enum Unit : uint32_t { kMicroseconds = 0, kCycles = 1 };
  using Handle = uint64_t;
  struct Configuration {
    Method method;
    Unit unit;
  };
  using Copy = hsa_status_t (*)(void* context, size_t bytes, void* destination);
  using OnData = void (*)(void* self, size_t bytes, size_t lost, Copy copy, void* context);

  explicit SamplingApi(const std::string& library);

  // The methods that the runtime and the driver offer on all of the process's GPUs.
  abi::SamplingState Offer(const Devices& devices) const;

  hsa_status_t (*iterate_configuration)(hsa_agent_t, hsa_status_t (*)(const Configuration*, void*),
                                        void*) = nullptr;
  hsa_status_t (*create_from_id)(uint32_t trace_id, hsa_agent_t, Method, Unit, size_t interval,
                                 size_t latency_us, size_t buffer_bytes, OnData, void* self,
                                 Handle*) = nullptr;
  hsa_status_t (*start)(Handle) = nullptr;
  hsa_status_t (*stop)(Handle) = nullptr;
  hsa_status_t (*flush)(Handle) = nullptr;
  hsa_status_t (*destroy)(Handle) = nullptr;
};

}  // namespace rocprofd::agent
