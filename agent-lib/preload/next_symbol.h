#pragma once

#include <atomic>

namespace rocprofd::agent {

// The definition that one of our preloaded functions hides.
class NextSymbol {
 public:
  constexpr explicit NextSymbol(const char* name) : name_(name) {}

  // Null if no library in the process has one.
  template <typename Function>
  Function* Get() {
    void* address = address_.load(std::memory_order_relaxed);
    return reinterpret_cast<Function*>(address != nullptr ? address : Search());
  }

 private:
  void* Search();

  const char* const name_;
  std::atomic<void*> address_ = nullptr;
  std::atomic<unsigned long long> loads_when_absent_ = 0;
};

}  // namespace rocprofd::agent
