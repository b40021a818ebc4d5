#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "agent-lib/hsa/code_image.h"
#include "agent-lib/transport/shared_region.h"

namespace rocprofd::agent {

// Sends the bytes of code objects while a session asks for them. It has a ring to itself, and what
// does not fit waits, even if the code is unloaded meanwhile.
class CodeSender {
 public:
  // For the application's threads.
  void Add(uint32_t code_object_id, std::shared_ptr<const CodeImage> image);
  void Remove(uint32_t code_object_id);

  // As Probes::code_request. Each rise sends all loaded code again, and 0 stops.
  void SetRequest(uint64_t request);
  // False while some has to wait.
  bool Send();
  // Sends, waiting for room for a limited time.
  void Flush(int max_wait_ms);

 private:
  using Entry = std::pair<uint32_t, std::shared_ptr<const CodeImage>>;

  bool SendLocked(uint64_t max_bytes);

  std::mutex mutex_;
  std::map<uint32_t, std::shared_ptr<const CodeImage>> loaded_;
  uint64_t request_ = 0;
  SharedRegion* region_ = nullptr;
  Ring ring_;
  std::deque<Entry> outbox_;
  uint64_t sent_of_first_ = 0;
};

// Never destroyed, since code is unloaded during exit().
CodeSender& TheCodeSender();
// For the child of a fork, which gets a new one. Async-signal-safe.
void AbandonCodeSender();

}  // namespace rocprofd::agent
