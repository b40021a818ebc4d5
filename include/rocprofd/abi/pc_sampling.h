// What PC sampling adds to the protocol between an agent and the daemon.
#pragma once

#include <cstdint>

#include "rocprofd/abi/control.h"

namespace rocprofd::abi {

// This kind exists only in the code ring; see Probes::code_request.
inline constexpr uint16_t kKindCodePiece = 61;
inline constexpr uint32_t kMaxCodePieceBytes = 128 << 10;
inline constexpr uint64_t kMaxCodeObjectBytes = 512 << 20;

// Its data is part of a code object's ELF file. An object's pieces come in order, and no other's
// come between them.
struct CodePiece {
  rocprofd_record_t record;
  uint32_t code_object_id;
  uint32_t reserved;
  uint64_t offset;
  uint64_t total_bytes;
};

// The agent sends this before each Configured.
struct SamplingState {
  static constexpr MessageType kType = MessageType::kSamplingState;
  MessageHeader header{sizeof(SamplingState), kType};
  uint32_t methods = 0;   // A bit for each rocprofd_sampling_method_t that it can use.
  uint32_t failures = 0;  // How often it has failed to sample as ordered.
  char why_no_more_methods[192] = {};
  char last_failure[192] = {};
};

static_assert(sizeof(CodePiece) == 64);
static_assert(sizeof(SamplingState) == 400);
static_assert(sizeof(rocprofd_pc_sample_t) == 88);

}  // namespace rocprofd::abi
