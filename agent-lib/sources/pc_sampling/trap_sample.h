// The samples that the runtime's trap handler writes, and what they mean.
#pragma once

#include <cstdint>
#include <optional>

#include "rocprofd/records.h"

namespace rocprofd::agent {

struct TrapSample {
  uint64_t pc;
  uint64_t exec_mask;
  uint32_t workgroup[3];
  uint32_t wave_and_xcc;  // The runtime's header misplaces the XCC; this follows the handler.
  uint32_t hardware_id;
  uint32_t snapshot[3];  // Only in stochastic samples.
  uint64_t system_ticks;
  uint64_t correlation;
};
static_assert(sizeof(TrapSample) == 64);

// Leaves out the times and the GPU. Gives nothing if the hardware marked the sample as bad.
inline std::optional<rocprofd_pc_sample_t> Decode(const TrapSample& raw,
                                                  rocprofd_sampling_method_t method,
                                                  bool is_gfx950) {
  auto bits = [](uint32_t word, int low, int count) {
    return static_cast<uint8_t>(word >> low & ((1U << count) - 1));
  };
  rocprofd_pc_sample_t sample{.record = {.size = sizeof sample,
                                         .kind = ROCPROFD_KIND_PC_SAMPLE,
                                         .operation = static_cast<uint16_t>(method)},
                              .pc = raw.pc,
                              .exec_mask = raw.exec_mask,
                              .hardware_id = raw.hardware_id,
                              .workgroup_x = raw.workgroup[0],
                              .workgroup_y = raw.workgroup[1],
                              .workgroup_z = raw.workgroup[2],
                              .xcc = bits(raw.wave_and_xcc, 8, 3),
                              .wave_in_group = bits(raw.wave_and_xcc, 0, 6)};
  if (method != ROCPROFD_SAMPLING_STOCHASTIC) return sample;

  const uint32_t state = raw.snapshot[0];
  const bool valid = bits(state, 0, 1);
  const bool error = bits(state, 26, 1);
  if (!valid || error) return std::nullopt;
  sample.issued = bits(state, 1, 1);
  sample.instruction_type = bits(state, 3, 4);
  sample.stall_reason = bits(state, 7, 3);
  sample.wave_count = bits(raw.snapshot[1], 0, 6);
  if (is_gfx950 && bits(raw.snapshot[1], 31, 1)) sample.pc -= 8;
  return sample;
}

}  // namespace rocprofd::agent
