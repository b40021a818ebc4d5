// What the callbacks that we give to aqlprofile have in common. They run inside a call of the
// library, on the thread that makes it.
#pragma once

#include <hsa/hsa.h>

#include <stdexcept>
#include <string>

#include "agent-lib/core/guarded.h"

namespace rocprofd::agent {

// Keeps a callback's exception from passing through the library, and remembers its message, since
// the library ignores some of its callbacks' errors. Whoever calls the library owns one.
class CallbackFailure {
 public:
  template <typename Work>
  hsa_status_t Catch(Work work) {
    try {
      work();
      return HSA_STATUS_SUCCESS;
    } catch (const std::exception& error) {
      Guarded([&] { message_ = error.what(); });
      return HSA_STATUS_ERROR;
    }
  }

  void ThrowIfAny() const {
    if (!message_.empty()) throw std::runtime_error(message_);
  }

 private:
  std::string message_;
};

// An aqlprofile::Free for memory that its owner frees instead. After a failure, the library may ask
// for that late or never.
inline void IgnoreFree(void*, void*) {}

}  // namespace rocprofd::agent
