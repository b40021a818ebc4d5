// Asynchronous copies in every direction, with their timestamps and dependencies, and a fill.

#include <dlfcn.h>

#include <cstdio>
#include <cstring>

#include "tests/programs/hsa_helper.h"

namespace rocprofd::test {
namespace {

constexpr size_t kBytes = 9 << 20;  // More than one SDMA packet can carry.
constexpr size_t kSmallBytes = 64;
constexpr size_t kMisalignment = 3;
constexpr uint64_t kClockToleranceNs = 1'000'000;  // For a real GPU's clock.

struct Buffer {
  Buffer Plus(size_t offset) const { return {owner, data + offset}; }

  hsa_agent_t owner;
  std::byte* data;
};

void Copy(const Buffer& to, const Buffer& from, size_t bytes) {
  const Signal done;
  const uint64_t before = SystemTime();
  Check(
      hsa_amd_memory_async_copy(to.data, to.owner, from.data, from.owner, bytes, 0, nullptr, done));
  done.AwaitZero();
  const uint64_t after = SystemTime();
  hsa_amd_profiling_async_copy_time_t time;
  Check(hsa_amd_profiling_get_async_copy_time(done, &time));
  Require(before <= time.start + kClockToleranceNs && time.start <= time.end &&
              time.end <= after + kClockToleranceNs,
          "the copy ran between its submission and its completion");
}

// Each method is one scenario.
class Copies {
 public:
  Copies() { Check(hsa_amd_profiling_async_copy_enable(true)); }

  void RoundTrip(size_t offset) {
    constexpr size_t kPatternPeriod = 251;
    for (size_t i = 0; i < kBytes; ++i) input_.data[i] = std::byte(i % kPatternPeriod + offset);
    Copy(first_, input_, kBytes);
    Copy(second_.Plus(offset), first_, kBytes);
    Copy(peer_, second_.Plus(offset), kBytes);
    Copy(output_, peer_, kBytes);
    Require(memcmp(input_.data, output_.data, kBytes) == 0, "the data came back");
    puts("round trip ok");
  }

  void FillBehindDependency() {
    constexpr uint32_t kPattern = 0x01020304;
    const std::vector<uint32_t> expected(1000, kPattern);
    const size_t bytes = expected.size() * sizeof kPattern;
    Check(hsa_amd_memory_fill(first_.data, kPattern, expected.size()));

    const Signal gate;
    const Signal done;
    const hsa_signal_t dependency = gate;
    Check(hsa_amd_memory_async_copy(output_.data, output_.owner, first_.data, first_.owner,
                                    bytes + 1, 1, &dependency, done));
    Queue(runtime_.gpu()).Drain();
    Require(done.Load() == 1, "the copy waits for its dependency");
    gate.Store(0);
    done.AwaitZero();
    Require(memcmp(output_.data, expected.data(), bytes) == 0, "the fill arrived");
    Require(output_.data[bytes] == input_.data[bytes], "the fill stopped at its end");
    puts("fill ok");
  }

  void OnChosenEngine() {
    using CopyOnEngine = hsa_status_t(void*, hsa_agent_t, const void*, hsa_agent_t, size_t,
                                      uint32_t, const hsa_signal_t*, hsa_signal_t, uint32_t, bool);
    constexpr uint32_t kFirstEngine = 1;
    auto* copy =
        reinterpret_cast<CopyOnEngine*>(dlsym(RTLD_DEFAULT, "hsa_amd_memory_async_copy_on_engine"));
    if (!copy) return;  // New in ROCm 5.6.
    const Signal done;
    Check(copy(first_.data, first_.owner, input_.data, input_.owner, kSmallBytes, 0, nullptr, done,
               kFirstEngine, false));
    done.AwaitZero();
    Copy(output_, first_, kSmallBytes);
    Require(memcmp(input_.data, output_.data, kSmallBytes) == 0, "the data came back");
    puts("chosen engine ok");
  }

  void WrapAroundRing() {
    constexpr int kRounds = 120;
    constexpr int kCopiesPerRound = 100;  // In all, more packets than the 1 MiB ring holds.
    const std::vector<Signal> done(kCopiesPerRound);
    for (int round = 0; round < kRounds; ++round) {
      for (const Signal& signal : done) {
        signal.Store(1);
        Check(hsa_amd_memory_async_copy(first_.data, first_.owner, input_.data, input_.owner,
                                        kSmallBytes, 0, nullptr, signal));
      }
      for (const Signal& signal : done) signal.AwaitZero();
    }
    puts("wrap ok");
  }

 private:
  Buffer Allocate(hsa_agent_t owner) {
    return {owner, runtime_.Allocate(owner, kBytes + kMisalignment)};
  }

  Runtime runtime_;
  Buffer input_ = Allocate(runtime_.cpu());
  Buffer output_ = Allocate(runtime_.cpu());
  Buffer first_ = Allocate(runtime_.gpu());
  Buffer second_ = Allocate(runtime_.gpu());
  Buffer peer_ = Allocate(runtime_.gpus().back());
};

}  // namespace
}  // namespace rocprofd::test

int main() {
  rocprofd::test::Copies copies;
  copies.RoundTrip(/*offset=*/0);
  copies.RoundTrip(rocprofd::test::kMisalignment);
  copies.FillBehindDependency();
  copies.OnChosenEngine();
  copies.WrapAroundRing();
}
