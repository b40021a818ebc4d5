// Turns the responses of FetchBlocks into those of FetchRecords. A request owns it, on that
// request's thread.
//
// Decoded, a block can be too large for one response, yet a client may resume after any response.
// So every fetch cuts a block into the same parts, and the block's offset plus N stands for the
// start of its part N.
#pragma once

#include <absl/functional/function_ref.h>

#include "capture/block_decoder.h"
#include "rocprofd/v1/profiler.pb.h"

namespace rocprofd::daemon {

class RecordStream {
 public:
  using Send = absl::FunctionRef<absl::Status(v1::FetchRecordsResponse&)>;

  // Leaves out the parts that precede `offset`.
  RecordStream(uint64_t offset, Send send);

  // Learns the names in blocks that the client has had before.
  absl::Status Recall(std::string_view blocks);
  absl::Status Forward(const v1::FetchBlocksResponse& blocks);

 private:
  absl::Status Add(const capture::BlockHeader& header, const capture::Batch& batch);
  absl::Status SendUpTo(uint64_t next_offset);

  const uint64_t first_offset_;
  const Send send_;
  bool expects_file_header_;
  capture::BlockDecoder decoder_;
  v1::FetchRecordsResponse response_;
  size_t response_bytes_ = 0;
};

}  // namespace rocprofd::daemon
