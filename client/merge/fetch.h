// Brings a session's blocks from its hosts.
#pragma once

#include <cstdint>
#include <string_view>

#include "client/merge/participants.h"

namespace rocprofd::merge {

// Where a fetch puts a capture. Calls come one at a time.
class CaptureSink {
 public:
  virtual ~CaptureSink() = default;

  // The bytes are the file's header and then whole blocks.
  virtual absl::Status Write(std::string_view bytes) = 0;
  // `total` is 0 if it is not known.
  virtual void Progress(uint64_t done, uint64_t total) = 0;
};

// Writes the only host's capture as it is, but for its last block.
absl::Status FetchUnchanged(Participants& hosts, const v1::FetchRequest& request,
                            CaptureSink& sink);

// Writes one capture from those of all hosts, also without its last block.
absl::Status FetchAndMerge(Participants& hosts, const v1::FetchRequest& request, CaptureSink& sink);

}  // namespace rocprofd::merge
