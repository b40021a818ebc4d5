// Interrupts turns the signals that are sent to a job into calls of a handler, on a thread of its
// own. A command owns it, and must make it before any other thread, since all threads must block
// those signals. While it lives, a closed pipe or a limit on files' sizes makes a write fail, and
// does not end the process.
#pragma once

#include <csignal>
#include <functional>
#include <thread>

namespace rocprofd::cli {

// A terminal, a scheduler or a service manager stops or notifies a job with one of these signals.
inline constexpr int kJobSignals[] = {SIGINT,  SIGTERM, SIGHUP,  SIGQUIT,
                                      SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};

class Interrupts {
 public:
  using Handler = std::function<void(const siginfo_t&)>;

  Interrupts();
  ~Interrupts();

  void Handle(Handler handler);
  void Ignore() {
    Handle([](const siginfo_t&) {});
  }
  // Leaves signals pending until the next Handle(), as they are before the first.
  void Hold() { thread_ = {}; }
  // Ends the process as the signal would have without a handler. A handler may call it.
  [[noreturn]] void DieOf(const siginfo_t& signal) const;

  // Returns the signal mask that a child should get.
  const sigset_t& original_mask() const { return original_mask_; }

 private:
  sigset_t caught_;
  sigset_t original_mask_;
  std::jthread thread_;
};

}  // namespace rocprofd::cli
