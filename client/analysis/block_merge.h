// Puts the events of a capture in order without holding them all.
#pragma once

#include <absl/functional/function_ref.h>

#include <vector>

#include "capture/capture_reader.h"
#include "client/analysis/process.h"

namespace rocprofd::analysis {

struct ProcessBlock {
  const Process* process;
  const capture::BlockPlace* place;
  capture::Details details = capture::Details::kDecode;
};

// Reading stops at the first error that a visitor returns.
using Visitor = absl::FunctionRef<absl::Status(const Process&, const rocprofd_record_t&)>;

inline constexpr size_t kMergeMemoryBytes = 80 << 20;

// Visits the records of `blocks` in the order of BeganAt(). Of those that began together, markers
// come first, then HIP calls, then HSA calls, and then what they caused.
//
// A block is decoded when its first record is due, so only blocks that overlap in time are held
// together. Once those fill `memory_bytes`, further ones are held in part and decoded again.
absl::Status MergeBlocks(capture::CaptureReader& reader, std::vector<ProcessBlock> blocks,
                         Visitor visit, size_t memory_bytes = kMergeMemoryBytes);

}  // namespace rocprofd::analysis
