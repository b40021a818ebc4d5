// The driver's lock on a GPU's counters. While a process holds it, the SQ block counts the waves of
// every queue, and other profilers that ask are told that the GPU is busy. rocprofd-counters owns
// it, on its one thread.
#pragma once

#include <cstdint>
#include <string>

namespace rocprofd::counting {

class ProfilerLock {
 public:
  // Throws std::runtime_error if another process holds it.
  explicit ProfilerLock(uint32_t gpu_id);
  ProfilerLock(const ProfilerLock&) = delete;
  ~ProfilerLock();

  // Returns an empty text if the lock is held.
  const std::string& why_not_held() const { return why_not_held_; }

 private:
  bool FindIoctl();
  // Returns 0 or an errno value.
  int Set(bool is_locked) const;

  const uint32_t gpu_id_;
  const int kfd_;
  unsigned long request_ = 0;
  size_t first_field_ = 0;
  std::string why_not_held_;
};

}  // namespace rocprofd::counting
