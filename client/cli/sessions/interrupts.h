#pragma once

#include <csignal>
#include <functional>
#include <thread>

namespace rocprofd::cli {

// Turns the signals that stop or prod a job into calls on a thread. Make it before any other
// thread, since they must all block these signals. Until a handler is set, they wait.
class Interrupts {
 public:
  using Handler = std::function<void(const siginfo_t&)>;

  Interrupts();
  ~Interrupts();

  void Handle(Handler handler);
  // Makes them wait again.
  void Hold() { thread_ = {}; }
  // From here on, a signal does what it would have done without us.
  void Release();

  // For children.
  const sigset_t& original_mask() const { return original_mask_; }

 private:
  sigset_t caught_;
  sigset_t original_mask_;
  std::jthread thread_;
};

}  // namespace rocprofd::cli
