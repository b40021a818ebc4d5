// Gets the code that a process without an agent was sampled in, by reading that process from
// outside, and puts it in the session as an agent would have. It looks again while that code is
// being sampled, since other code may take its address. A session's sampling source owns it, on the
// event loop's thread.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "daemon/sessions/source.h"

namespace rocprofd::daemon {

class OutsideCode {
 public:
  void OnSample(const Recording& recording, const std::shared_ptr<const ProcessIdentity>& process,
                uint32_t gpu_id, uint64_t pc);
  // Returns when it is due again.
  uint64_t Poll(SourceContext& session, const CpuBudget& budget);
  // Whether it has yet to look for some code, to check it, or to store it.
  bool is_busy() const;
  uint64_t bytes() const { return output_.size(); }

 private:
  struct Code {
    rocprofd_code_object_t loaded;
    uint64_t fingerprint;
    uint64_t seen_ns;  // It was still loaded then.
    bool has_new_samples = false;
  };

  struct Sampled {
    std::shared_ptr<const ProcessIdentity> identity;
    std::map<uint64_t, Code> code;        // The code objects that are known, by their ends.
    std::map<uint64_t, uint32_t> wanted;  // Addresses, with their GPU.
    std::set<uint64_t> tried_pages;
    uint64_t next_read_ns = 0;
    uint64_t next_check_ns = 0;
    uint64_t replaced_ns = 0;  // Code that is found from now on may not have been there before.
    bool needs_check = false;
    int failures = 0;

    // Returns null if no known code is there.
    Code* CodeAt(uint64_t address);
    uint64_t DueNs(bool is_stopping) const;
  };

  using OnOutput = std::function<void(absl::StatusOr<std::string>)>;

  void Inspect(const char* task, std::vector<std::string> addresses, SourceContext& session,
               OnOutput done);
  void StartReading(Sampled& sampled, SourceContext& session);
  void StartChecking(Sampled& sampled, SourceContext& session);
  // Records the unloading of the code at `ends` that the output of a check no longer has.
  void OnChecked(const std::vector<uint64_t>& ends, std::string_view output_untrusted,
                 SourceContext& session);
  // Stores the next code object's record, or the next piece of its file.
  void StoreNext(Recording& recording, uint64_t start_ns);
  void StorePiece(Recording& recording);

  std::map<uint64_t, Sampled> sampled_;  // By process key.

  // One process is read at a time, and what was read is stored before the next is.
  bool is_reading_ = false;
  uint64_t key_ = 0;
  uint64_t asked_ns_ = 0;
  std::map<uint64_t, uint32_t> asked_;
  std::string output_;
  std::string_view rest_;
  // The ids lie far above any that an agent gives, should one connect later.
  uint32_t code_object_id_ = 1U << 31;
  uint64_t file_bytes_ = 0;
  uint64_t stored_bytes_ = 0;
  Lifetime lifetime_;
};

}  // namespace rocprofd::daemon
