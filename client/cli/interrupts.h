// Turns the signals that stop or prod a job into calls on a thread. Make it before any other
// thread, since they must all block these signals. Until a handler is set, they wait. Meanwhile a
// closed pipe or a limit on files' sizes is an error, and does not end the process. A command owns
// it.
#pragma once

#include <csignal>
#include <functional>
#include <thread>

namespace rocprofd::cli {

// Those by which a terminal, a scheduler or a service manager stops or prods a job.
inline constexpr int kJobSignals[] = {SIGINT,  SIGTERM, SIGHUP,  SIGQUIT,
                                      SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};

class Interrupts {
 public:
  using Handler = std::function<void(const siginfo_t&)>;

  Interrupts();
  ~Interrupts();

  void Handle(Handler handler);
  // Makes them wait again.
  void Hold() { thread_ = {}; }
  // For a handler: ends the process, as the signal would have without us.
  [[noreturn]] void DieOf(const siginfo_t& signal) const;

  // For children.
  const sigset_t& original_mask() const { return original_mask_; }

 private:
  sigset_t caught_;
  sigset_t original_mask_;
  std::jthread thread_;
};

}  // namespace rocprofd::cli
