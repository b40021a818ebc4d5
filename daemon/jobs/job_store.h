// All the summaries that the daemon keeps, in memory and with a file for each. The job book owns
// it, in the summaries' queue of the workers.
//
// A summary stays for the retention after its job last held a GPU. Where a user or a namespace has
// too many, the smallest of their older ones are added up into one, so no time is lost.
#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "daemon/jobs/job_record.h"

namespace rocprofd::daemon {

class JobStore {
 public:
  // The limits count only the summaries whose jobs have ended.
  struct Limits {
    size_t of_group = 256;
    size_t of_node = 4096;
  };
  using LiveKernels = absl::FunctionRef<std::vector<JobKernel>(const std::string& key)>;

  // With an empty `directory` nothing is stored.
  JobStore(std::string directory, Limits limits)
      : directory_(std::move(directory)), limits_(limits) {}

  // Reads what earlier daemons have left.
  void Load(uint64_t now_unix_ns);
  // When the first daemon began to keep summaries here.
  uint64_t since_unix_ns() const { return since_unix_ns_; }

  const std::map<std::string, JobRecord>& all() const { return records_; }
  // Returns the record to be changed, or null if there is none. The next Save() stores an urgent
  // change, and only a Save() of everything stores the others.
  JobRecord* Change(const std::string& key, bool is_urgent);
  JobRecord& Add(const JobRecord& record);

  void ForgetBefore(uint64_t unix_ns);
  void KeepWithinLimits();
  void Save(bool only_urgent, LiveKernels live_kernels);

 private:
  std::string PathOf(const std::string& key) const;
  void FoldOneOf(std::vector<const JobRecord*>& group);
  void Remove(const std::string& key);
  void Write(const std::string& path, const std::string& bytes);

  const std::string directory_;
  const Limits limits_;
  uint64_t since_unix_ns_ = 0;
  std::map<std::string, JobRecord> records_;
  std::map<std::string, bool> unsaved_;  // The value says whether the change is urgent.
  std::set<std::string> removed_;
  bool is_failing_ = false;
};

}  // namespace rocprofd::daemon
