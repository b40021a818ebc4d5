// Sends the bytes of code objects through the ring that is for them. What does not fit waits, even
// if the code is unloaded meanwhile. The Agent owns it, and any thread may call it.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>

#include "agent-lib/core/code/code_file.h"
#include "agent-lib/core/shared_region.h"

namespace rocprofd::agent {

class CodeSender {
 public:
  // Sends at once what fits, so that the capture has it even if the process dies soon.
  void Add(uint32_t code_object_id, std::unique_ptr<CodeFile> file);
  void BeforeUnload(uint32_t code_object_id);

  // The following methods are for the agent's thread.
  void StartSending(SharedRegion& region);
  void StopSending();
  // Returns false while some code waits for room in the ring.
  bool Send();

 private:
  struct Entry {
    uint32_t code_object_id;
    std::unique_ptr<CodeFile> file;
    uint64_t sent = 0;
  };

  bool SendLocked();

  std::atomic<bool> has_backlog_ = false;
  std::mutex mutex_;
  RingWriter ring_;  // Empty unless sending.
  std::deque<Entry> outbox_;
};

}  // namespace rocprofd::agent
