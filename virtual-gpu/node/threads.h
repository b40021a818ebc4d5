// What the virtual GPU's own threads need, in a process that does not expect them.
#pragma once

#include <linux/futex.h>
#include <pthread.h>

#include <cerrno>
#include <csignal>
#include <thread>
#include <utility>

namespace rocprofd::vgpu {

// The application's signals must not be delivered to what is supposed to be hardware.
template <typename Body>
void StartHiddenThread(Body body) {
  sigset_t all;
  sigset_t original;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &original);
  std::thread(std::move(body)).detach();
  pthread_sigmask(SIG_SETMASK, &original, nullptr);
}

// Lives in a file that processes share. A thread takes it for good, and the kernel releases it when
// that thread ends.
class RobustMutex {
 public:
  void Initialize() {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&mutex_, &attributes);
  }

  void Lock() { Adopt(pthread_mutex_lock(&mutex_)); }
  void Unlock() { pthread_mutex_unlock(&mutex_); }
  bool TryLock() { return Adopt(pthread_mutex_trylock(&mutex_)); }

  // Looks at the futex rather than trying the lock, which would make it seem held to others.
  bool IsHeld() const {
    return (__atomic_load_n(&mutex_.__data.__lock, __ATOMIC_ACQUIRE) & FUTEX_TID_MASK) != 0;
  }

 private:
  bool Adopt(int error) {
    if (error == EOWNERDEAD) pthread_mutex_consistent(&mutex_);
    return error == 0 || error == EOWNERDEAD;
  }

  pthread_mutex_t mutex_;
};

}  // namespace rocprofd::vgpu
