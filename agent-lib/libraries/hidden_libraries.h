// Finds the copies of traced libraries that the loader's look-ups never lead to, and that the agent
// therefore cannot get in front of: one that is linked statically into its caller, and one in
// another namespace of dlmopen(). The ProbeController owns it. Any thread may call it.
#pragma once

#include <atomic>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "rocprofd/abi/kinds.h"

namespace rocprofd::agent {

class HiddenLibraries {
 public:
  // Reports a gap for each library whose calls are wanted and that has such a copy. It reads each
  // loaded file once, and leaves for the next call those that it has not begun after `max_ms`.
  void Report(int max_ms);

 private:
  struct Object {
    std::string path;
    uintptr_t begin = 0;
    uintptr_t end = 0;
    abi::KindSet exported = 0;  // The kinds of the libraries that the loader finds in it.
    bool is_program = false;
    bool is_in_other_namespace = false;
  };

  void Search(uint64_t deadline_ns);
  static void AddOtherNamespaces(std::vector<Object>& objects);
  static abi::KindSet HiddenIn(const Object& object);

  std::atomic<abi::KindSet> hidden_ = 0;
  // The thread that sets `is_searching_` may use the members after it.
  std::atomic<bool> is_searching_ = false;
  unsigned long long loads_searched_ = 0;
  std::set<size_t> paths_searched_;  // Their hashes.
};

}  // namespace rocprofd::agent
