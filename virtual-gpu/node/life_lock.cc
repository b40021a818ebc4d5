#include "virtual-gpu/node/life_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <future>
#include <utility>

#include "virtual-gpu/node/files.h"
#include "virtual-gpu/node/threads.h"

namespace rocprofd::vgpu {

void HoldForLife(const std::filesystem::path& path) {
  const ScopedFd turn = OpenShared(path, O_RDWR);
  if (TEMP_FAILURE_RETRY(flock(turn.get(), LOCK_EX)) != 0) {
    ThrowErrno("cannot lock " + path.string());
  }
  auto* life = static_cast<RobustMutex*>(MapShared(path, sizeof(RobustMutex)));
  if (!life->IsHeld()) life->Initialize();
  std::promise<void> held;
  const std::future<void> is_held = held.get_future();
  StartHiddenThread([life, held = std::move(held)]() mutable {
    prctl(PR_SET_NAME, "vgpu-process");
    life->Lock();
    held.set_value();
    while (true) pause();
  });
  is_held.wait();
  flock(turn.get(), LOCK_UN);  // A child that was forked meanwhile has the descriptor too.
}

void IfAbandoned(const std::filesystem::path& path, const std::function<void()>& action) {
  const ScopedFd turn(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (turn.get() < 0 || flock(turn.get(), LOCK_SH | LOCK_NB) != 0) return;
  RobustMutex life = {};
  if (read(turn.get(), &life, sizeof life) >= 0 && !life.IsHeld()) action();
  flock(turn.get(), LOCK_UN);
}

}  // namespace rocprofd::vgpu
