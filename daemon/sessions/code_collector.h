#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "daemon/storage/block_log.h"
#include "rocprofd/abi/pc_sampling.h"

struct XXH3_state_s;

namespace rocprofd::daemon {

// The code that one session has stored.
struct StoredCode {
  StoredCode();

  const uint64_t seed;  // Secret, so that no process can pass its code off as another's.
  std::set<uint64_t> content_ids;
};

// Puts together the code objects that one process sends, and stores those that the session lacks.
// It hashes and compresses their bytes, and never looks inside.
class CodeCollector {
 public:
  CodeCollector(BlockLog& log, StoredCode& stored, uint64_t process_key)
      : log_(log), stored_(stored), process_key_(process_key) {}

  // These two take any record of the session. The second is true for the first sample of code that
  // the agent must be asked for: it sends code unasked only when it sees that dispatched.
  void OnCatalog(const rocprofd_record_t& record);
  bool OnEvent(const rocprofd_record_t& record);
  // Asks for the code that LacksAny() is about, as far as there is room.
  void AddWantedTo(abi::Probes& probes) const;
  // Whether code that was dispatched or sampled has yet to arrive whole.
  bool LacksAny() const;

  void Add(const rocprofd_record_t& piece_untrusted);

  uint64_t bytes() const;
  // For when the agent has gone. If it comes back, it sends its catalog again.
  void ForgetCatalog();

 private:
  struct Partial {
    uint32_t code_object_id = 0;
    uint64_t total_bytes = 0;
    uint64_t received_bytes = 0;
    std::shared_ptr<XXH3_state_s> hash;
    std::vector<std::string> frames;
  };

  void Store(Partial whole);

  BlockLog& log_;
  StoredCode& stored_;
  const uint64_t process_key_;
  Partial partial_;
  std::set<uint32_t> finished_;
  std::set<uint32_t> needed_;
  absl::flat_hash_map<uint32_t, uint32_t> code_of_kernel_;
  std::map<uint64_t, rocprofd_code_object_t> code_by_end_address_;
};

}  // namespace rocprofd::daemon
