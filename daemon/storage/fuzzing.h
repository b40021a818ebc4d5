// Helpers for the fuzzers whose output is a session's blocks.
#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <string>

#include "base/fuzzing.h"
#include "capture/block_decoder.h"
#include "daemon/storage/fetch.h"

namespace rocprofd::fuzzing {

// The log has one buffer, and its blocks are never written to disk.
inline std::shared_ptr<daemon::BlockLog> LogInMemory() {
  return std::make_shared<daemon::BlockLog>(ScratchDirectory() + "/log", std::vector<uint64_t>(2),
                                            [](const daemon::Workers::Task&) {});
}

// Reads the log back as a client would, and returns the number of its events. Every block must
// decode.
inline uint64_t CountEvents(const std::shared_ptr<daemon::BlockLog>& log,
                            absl::FunctionRef<void(const rocprofd_record_t&)> check) {
  daemon::Fetch fetch(log, {.limit = log->end()});
  capture::BlockDecoder decoder;
  uint64_t events = 0;
  for (std::string bytes; !fetch.done();) {
    Check(fetch.Next(0, bytes).status());
    for (std::string_view rest = bytes; !rest.empty();) {
      const absl::StatusOr<capture::Block> block = capture::TakeBlock(rest);
      Check(block.status());
      const auto batch = decoder.Decode(*block, capture::EventKinds());
      Check(batch.status());
      if (!*batch) continue;
      for (const rocprofd_record_t& record : (*batch)->records) check(record);
      events += (*batch)->records.count();
    }
  }
  return events;
}

}  // namespace rocprofd::fuzzing
