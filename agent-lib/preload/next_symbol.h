#pragma once

#include <atomic>
#include <cstdint>

namespace rocprofd::agent {

// The definition that one of our preloaded functions hides: the one that its caller would have got
// without us. Libraries opened with RTLD_LOCAL may each bring a HIP of their own.
class NextSymbol {
 public:
  constexpr explicit NextSymbol(const char* name) : name_(name) {}

  // `caller` is a return address. Null if no library in the process has the function.
  template <typename Function>
  Function* For(void* caller) {
    const auto address = reinterpret_cast<uintptr_t>(caller);
    for (const Binding* known = bindings_.load(std::memory_order_acquire); known;
         known = known->next) {
      if (address >= known->begin && address < known->end)
        return reinterpret_cast<Function*>(known->definition);
    }
    return reinterpret_cast<Function*>(Search(caller));
  }

 private:
  // Callers between two addresses get one definition.
  struct Binding {
    uintptr_t begin;
    uintptr_t end;
    void* definition;
    const Binding* next;
  };

  void* Search(void* caller);

  const char* const name_;
  std::atomic<const Binding*> bindings_ = nullptr;
  std::atomic<unsigned long long> loads_when_absent_ = 0;
};

}  // namespace rocprofd::agent
