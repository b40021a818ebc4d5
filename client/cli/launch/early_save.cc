#include "client/cli/launch/early_save.h"

#include <chrono>
#include <condition_variable>
#include <csignal>
#include <mutex>

namespace rocprofd::cli {
namespace {

// Most commands have ended by then, and the shortest usual time until SIGKILL is Docker's 10 s.
constexpr std::chrono::seconds kDelay(1);

}  // namespace

void EarlySave::OnSignal(int number) {
  if (number != SIGTERM) return;
  saver_ = {};  // A command may take one SIGTERM for a warning, and work on until the next.
  saver_ = std::jthread([this](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, stop, kDelay, [] { return false; });
    if (!stop.stop_requested()) output_.SaveSoFar(session_);
  });
}

}  // namespace rocprofd::cli
