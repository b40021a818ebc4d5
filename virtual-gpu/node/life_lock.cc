#include "virtual-gpu/node/life_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <future>
#include <memory>
#include <utility>

#include "virtual-gpu/node/files.h"
#include "virtual-gpu/node/threads.h"

namespace rocprofd::vgpu {

namespace {

// An exclusive lock on the file, which keeps IfAbandoned from looking while the holder changes.
class FileLock {
 public:
  explicit FileLock(const std::filesystem::path& path) : file_(OpenShared(path, O_RDWR)) {
    if (TEMP_FAILURE_RETRY(flock(file_.get(), LOCK_EX)) != 0) {
      ThrowErrno("cannot lock " + path.string());
    }
  }
  // A child that was forked meanwhile has the descriptor too.
  ~FileLock() { flock(file_.get(), LOCK_UN); }

 private:
  const ScopedFd file_;
};

void HoldInSleepingThread(RobustMutex* life) {
  std::promise<void> held;
  const std::future<void> is_held = held.get_future();
  StartHiddenThread([life, held = std::move(held)]() mutable {
    prctl(PR_SET_NAME, "vgpu-process");
    life->Lock();
    held.set_value();
    while (true) pause();
  });
  is_held.wait();
}

// The main thread lasts as long as the process, unless it calls pthread_exit().
void HoldInMainThread(RobustMutex* life, const std::filesystem::path& path) {
  struct Held {
    RobustMutex* life;
    std::filesystem::path path;
    pid_t pid;
  };
  const auto hand_over = [](void* data) {
    const std::unique_ptr<Held> held(static_cast<Held*>(data));
    if (held->pid != getpid()) return;
    const FileLock lock(held->path);
    held->life->Unlock();
    HoldInSleepingThread(held->life);
  };
  pthread_key_t key;
  if (pthread_key_create(&key, hand_over) != 0) return HoldInSleepingThread(life);
  // Trying first tells ThreadSanitizer that a lock which is held for life has no place in any
  // order.
  if (!life->TryLock()) life->Lock();
  pthread_setspecific(key, new Held{life, path, getpid()});
}

}  // namespace

void HoldForLife(const std::filesystem::path& path) {
  const FileLock lock(path);
  auto* life = static_cast<RobustMutex*>(MapShared(path, sizeof(RobustMutex)));
  if (!life->IsHeld()) life->Initialize();
  if (gettid() == getpid()) {
    HoldInMainThread(life, path);
  } else {
    HoldInSleepingThread(life);
  }
}

void IfAbandoned(const std::filesystem::path& path, const std::function<void()>& action) {
  const ScopedFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0 || flock(file.get(), LOCK_SH | LOCK_NB) != 0) return;
  RobustMutex life = {};
  if (read(file.get(), &life, sizeof life) >= 0 && !life.IsHeld()) action();
  flock(file.get(), LOCK_UN);
}

}  // namespace rocprofd::vgpu
