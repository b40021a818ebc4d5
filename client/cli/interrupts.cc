#include "client/cli/interrupts.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>

#include "base/unique_fd.h"
#include "client/connection/unix_process.h"

namespace rocprofd::cli {
namespace {

sigset_t SignalsOfFailedWrites() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  sigaddset(&signals, SIGXFSZ);
  return signals;
}

}  // namespace

Interrupts::Interrupts() {
  sigemptyset(&caught_);
  for (const int number : kJobSignals) {
    struct sigaction action = {};
    sigaction(number, nullptr, &action);
    // A signal that is ignored, as under nohup, or that has a handler stays as it is.
    if (action.sa_handler == SIG_DFL) sigaddset(&caught_, number);
  }
  pthread_sigmask(SIG_BLOCK, &caught_, &original_mask_);
  const sigset_t failed_writes = SignalsOfFailedWrites();
  pthread_sigmask(SIG_BLOCK, &failed_writes, nullptr);
}

Interrupts::~Interrupts() {
  thread_ = {};
  const sigset_t failed_writes = SignalsOfFailedWrites();
  for (const timespec now{}; sigtimedwait(&failed_writes, nullptr, &now) > 0;) {
  }
  pthread_sigmask(SIG_SETMASK, &original_mask_, nullptr);
}

void Interrupts::Handle(Handler handler) {
  thread_ = std::jthread([this, handler = std::move(handler)](const std::stop_token& stop) {
    const UniqueFd signals(signalfd(-1, &caught_, SFD_CLOEXEC));
    const UniqueFd stopped(eventfd(0, EFD_CLOEXEC));
    const std::stop_callback wake(stop, [&] { eventfd_write(stopped.get(), 1); });
    while (!stop.stop_requested()) {
      pollfd ready[] = {{signals.get(), POLLIN, 0}, {stopped.get(), POLLIN, 0}};
      poll(ready, std::size(ready), -1);
      siginfo_t signal;
      if (const timespec now{}; sigtimedwait(&caught_, &signal, &now) > 0) handler(signal);
    }
  });
}

void Interrupts::DieOf(const siginfo_t& signal) const {
  pthread_sigmask(SIG_SETMASK, &original_mask_, nullptr);
  raise(signal.si_signo);
  // A container's first process is not ended by its own signals.
  _exit(client::kExitSignalBase + signal.si_signo);
}

}  // namespace rocprofd::cli
