// The least that tracing a call can cost: two readings of the TSC, and a 32-byte store in a memfd
// ring that another process drains.
//
//   bare COUNT, traced COUNT   time batches of calls
//   drained 0                  how many records the other process has read

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>

#include "benchmarks/programs/batches.h"

namespace rocprofd::benchmark {
namespace {

// The ring's size and the polling are the daemon's.
constexpr uint64_t kSlots = (8 << 20) / 32;
constexpr useconds_t kPollUs = 1000;

struct Record {
  uint64_t start;
  uint64_t end;
  uint64_t id;
  uint64_t result;
};

struct Ring {
  alignas(64) std::atomic<uint64_t> head;
  alignas(64) std::atomic<uint64_t> tail;
  std::atomic<uint64_t> drained;
  alignas(64) Record slots[kSlots];
};

// Checks nothing, not even for room: an overwritten record shows by its id.
[[gnu::noinline]] void TracedCall(Ring& ring, uint64_t id) {
  const uint64_t start = abi::ReadClock(abi::Clock::kTsc);
  const uint64_t result = BareCall();
  ring.slots[id % kSlots] = {start, abi::ReadClock(abi::Clock::kTsc), id, result};
  ring.head.store(id + 1, std::memory_order_release);
}

[[noreturn]] void DrainWhileAlive(pid_t writer, Ring& ring) {
  for (uint64_t tail = 0, drained = 0; getppid() == writer; usleep(kPollUs)) {
    const uint64_t head = ring.head.load(std::memory_order_acquire);
    for (; tail < head; ++tail) drained += ring.slots[tail % kSlots].id == tail;
    ring.drained = drained;
    ring.tail = tail;
  }
  _exit(EXIT_SUCCESS);
}

Ring* MapRing() {
  const int fd = memfd_create("floor", 0);
  if (fd < 0 || ftruncate(fd, sizeof(Ring)) != 0) return nullptr;
  void* memory = mmap(nullptr, sizeof(Ring), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  return memory != MAP_FAILED ? static_cast<Ring*>(memory) : nullptr;
}

int Main() {
  Ring* const ring = MapRing();
  const pid_t writer = getpid();
  const pid_t reader = ring != nullptr ? fork() : -1;
  if (reader < 0) {
    perror("cannot share a ring");
    return EXIT_FAILURE;
  }
  if (reader == 0) DrainWhileAlive(writer, *ring);

  uint64_t id = 0;
  auto drained = [&](uint64_t) {
    while (ring->tail != id) usleep(kPollUs);
    return Figures{static_cast<double>(ring->drained)};
  };
  return Serve({{"bare", Repeating([] { BareCall(); })},
                {"traced", Repeating([&] { TracedCall(*ring, id++); })},
                {"drained", drained}});
}

}  // namespace
}  // namespace rocprofd::benchmark

int main() { return rocprofd::benchmark::Main(); }
