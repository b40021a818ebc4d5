// Puts together the code objects that one process sends, and stores those that the session lacks.
// It hashes and compresses their bytes, and never looks inside. Its Recording owns it, on the event
// loop's thread.
#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "rocprofd/abi/pc_sampling.h"

struct XXH3_state_s;

namespace rocprofd::daemon {

// The code that one session has stored.
struct StoredCode {
  StoredCode();

  const uint64_t seed;  // It is secret, so that no process can pass its code off as another's.
  std::set<uint64_t> content_ids;
};

class CodeCollector {
 public:
  // Stores a block. Returns false if there is no room for it.
  using Store = absl::FunctionRef<bool(std::string)>;

  CodeCollector(StoredCode& stored, uint64_t process_key)
      : stored_(stored), process_key_(process_key) {}

  // Notes that a record of the session lies in that code object. Returns true if its bytes must now
  // be asked for.
  bool Need(uint32_t code_object_id);
  // Asks for the code that is needed and has yet to arrive, as far as the probes have room.
  void AddWantedTo(abi::Probes& probes) const;
  // Whether code that is needed has yet to arrive whole.
  bool LacksAny() const;

  // Returns the id of a code object that the piece has completed, or 0.
  uint32_t Add(const rocprofd_record_t& piece_untrusted, Store store);
  // Drops the code object that is half there.
  void Abandon() { partial_ = {}; }
  uint64_t bytes() const;

 private:
  struct Partial {
    uint32_t code_object_id = 0;
    uint64_t total_bytes = 0;
    uint64_t received_bytes = 0;
    std::shared_ptr<XXH3_state_s> hash;
    std::vector<std::string> frames;
  };

  bool StoreWhole(Partial whole, Store store);

  StoredCode& stored_;
  const uint64_t process_key_;
  Partial partial_;
  std::set<uint32_t> finished_;
  std::set<uint32_t> needed_;
};

}  // namespace rocprofd::daemon
