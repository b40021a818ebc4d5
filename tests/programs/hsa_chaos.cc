// hsa_chaos SEED STEPS: does awkward things, chosen by the seed: it forks, execs, closes
// descriptors that it did not open, starts and ends hundreds of threads at a time, and restarts the
// runtime.
//
// Each step waits for a byte of input, or for its end. Standard output and the exit status depend
// only on the arguments. After each step, a line "PID CALLS DISPATCHES" on standard error counts
// the step's calls of hsa_queue_load_read_index_relaxed and its kernels.

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <latch>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "tests/programs/hsa_helper.h"

namespace rocprofd::test {
namespace {

constexpr size_t kCopyBytes = 4096;
constexpr int kMaxDescriptor = 256;

// All that ends with hsa_shut_down.
struct Gpu {
  Runtime runtime;
  std::optional<Executable> kernels{std::in_place, runtime, runtime.gpu()};
  std::optional<Queue> queue{std::in_place, runtime.gpu(), Queue::kSmallestSize};
  std::byte* const host = runtime.Allocate(runtime.cpu(), 2 * kCopyBytes);
  std::byte* const device = runtime.Allocate(runtime.gpu(), kCopyBytes);
};

class Chaos {
 public:
  Chaos(unsigned seed, int steps) : random_(seed), steps_left_(steps) {}

  int Run() {
    using Step = void (Chaos::*)();
    constexpr Step kSteps[] = {&Chaos::Burst,        &Chaos::Burst,        &Chaos::Copy,
                               &Chaos::ChurnThreads, &Chaos::ChurnThreads, &Chaos::Crowd,
                               &Chaos::Fork,         &Chaos::Fork,         &Chaos::Reload,
                               &Chaos::Restart,      &Chaos::CloseSockets, &Chaos::CloseAllAndExec};
    while (steps_left_-- > 0) {
      char go;
      Require(read(STDIN_FILENO, &go, 1) >= 0, "the input can be read");
      (this->*kSteps[Below(std::size(kSteps))])();
      gpu_->queue->Drain();
      fprintf(stderr, "%d %d %d\n", getpid(), calls_.exchange(0), dispatches_.exchange(0));
      fflush(stdout);
    }
    const int status = Below(100);
    if (Below(2) == 0) exit(status);  // Without hsa_shut_down.
    return status;
  }

 private:
  unsigned Below(unsigned limit) { return random_() % limit; }

  void Call(int count) {
    for (int i = 0; i < count; ++i) hsa_queue_load_read_index_relaxed(gpu_->queue->get());
    calls_ += count;
  }

  void Dispatch(const Launch& kernel, hsa_signal_t done = {}) {
    gpu_->queue->Dispatch(kernel, done);
    ++dispatches_;
  }

  Launch AnyKernel() { return gpu_->kernels->Kernel(Below(2) == 0 ? "relu" : "vector_add"); }

  void Burst() {
    const Launch kernel = AnyKernel();
    const int count = 1 + Below(100);
    const Signal shared(count), own;
    for (int i = 0; i < count; ++i) {
      Dispatch(kernel);
      Dispatch(kernel, shared);
    }
    Dispatch(kernel, own);
    Call(Below(2000));
    own.AwaitZero();
    printf("burst of %d leaves %ld\n", count, shared.Load());
  }

  void Copy() {
    for (size_t i = 0; i < kCopyBytes; ++i) gpu_->host[i] = std::byte(random_());
    const hsa_agent_t cpu = gpu_->runtime.cpu(), gpu = gpu_->runtime.gpu();
    std::byte* const back = gpu_->host + kCopyBytes;
    const Signal there, home;
    Check(hsa_amd_memory_async_copy(gpu_->device, gpu, gpu_->host, cpu, kCopyBytes, 0, {}, there));
    const hsa_signal_t after = there;
    Check(hsa_amd_memory_async_copy(back, cpu, gpu_->device, gpu, kCopyBytes, 1, &after, home));
    home.AwaitZero();
    const std::string_view bytes(reinterpret_cast<const char*>(back), kCopyBytes);
    printf("copied %zx\n", std::hash<std::string_view>()(bytes));
  }

  // Each wave's threads are alive together.
  void RunThreads(int waves, int threads_per_wave) {
    const Launch kernel = AnyKernel();
    for (int wave = 0; wave < waves; ++wave) {
      std::latch all_have_called(threads_per_wave);
      std::vector<std::jthread> threads(threads_per_wave);
      for (std::jthread& thread : threads) {
        thread = std::jthread([&, dispatches = Below(8) == 0] {
          Call(1);
          if (dispatches) Dispatch(kernel);
          all_have_called.arrive_and_wait();
        });
      }
    }
    printf("%d threads\n", waves * threads_per_wave);
  }

  void ChurnThreads() { RunThreads(10, 25); }
  // Runs more threads at once than the agent has rings.
  void Crowd() { RunThreads(1, 140); }

  void Fork() {
    const Launch kernel = AnyKernel();
    const std::jthread load([&] {
      for (int i = 0; i < 50; ++i) Dispatch(kernel);
    });
    const unsigned fate = Below(3);
    const std::string seed = std::to_string(random_());
    const pid_t child = fork();
    Require(child >= 0, "fork works");
    if (child == 0) {
      if (fate == 0) exit(7);
      if (fate == 1) raise(SIGTERM);
      dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
      Exec(seed, "1");
    }
    int status = 0;
    Require(waitpid(child, &status, 0) == child, "the child ends");
    printf("child status %#x\n", status);
  }

  void Reload() {
    gpu_->queue.emplace(gpu_->runtime.gpu(), Queue::kSmallestSize);
    gpu_->kernels.emplace(gpu_->runtime, gpu_->runtime.gpu());
    Burst();
  }

  void Restart() {
    gpu_.emplace();
    Burst();
  }

  // Only the agent has sockets. The runtime would not survive the closing of its own descriptors.
  // Closing them leaves a gap in the account, which excuses any count, so only some programs do it.
  void CloseSockets() {
    for (int fd = STDERR_FILENO + 1; closes_sockets_ && fd < kMaxDescriptor; ++fd) {
      struct stat about;
      if (fstat(fd, &about) == 0 && S_ISSOCK(about.st_mode)) close(fd);
    }
    Burst();
  }

  void CloseAllAndExec() {
    gpu_.reset();
    close_range(STDERR_FILENO + 1, ~0u, 0);
    Exec(std::to_string(random_()), std::to_string(steps_left_));
  }

  [[noreturn]] static void Exec(const std::string& seed, const std::string& steps) {
    execl("/proc/self/exe", "hsa_chaos", seed.c_str(), steps.c_str(), nullptr);
    abort();
  }

  std::mt19937 random_;
  int steps_left_;
  const bool closes_sockets_ = Below(3) == 0;
  std::optional<Gpu> gpu_{std::in_place};
  std::atomic<int> calls_ = 0;
  std::atomic<int> dispatches_ = 0;
};

}  // namespace
}  // namespace rocprofd::test

int main(int argc, char** argv) {
  rocprofd::test::Require(argc == 3, "the arguments are a seed and a number of steps");
  return rocprofd::test::Chaos(strtoul(argv[1], nullptr, 10), atoi(argv[2])).Run();
}
