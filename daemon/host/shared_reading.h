// Keeps at most one reading of /proc or sysfs under way. The requests that come meanwhile share the
// next reading. The host monitor and each Process own theirs, on the event loop's thread.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "daemon/runtime/done_token.h"

namespace rocprofd::daemon {

class SharedReading {
 public:
  // Returns true if the caller is to start a reading now. The token is kept until one that began
  // after this call is done, unless the reading under way seems to hang.
  bool Request(DoneToken token, uint64_t now_ns);
  // Ends the current reading. Returns true if the caller is to start the next.
  bool Finish(uint64_t now_ns);
  // Returns a token that keeps the current reading's requests waiting.
  DoneToken token() const { return current_; }

 private:
  using Tokens = std::vector<DoneToken>;

  std::shared_ptr<Tokens> current_;
  std::shared_ptr<Tokens> next_;
  uint64_t began_ns_ = 0;
};

}  // namespace rocprofd::daemon
