// hsa_habits HABIT: things that real programs do, and that a careless tool would break. Each prints
// the same with and without a tool, and ends with "ok".

#include <hsa/hsa_ext_image.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cinttypes>
#include <cstdio>
#include <iostream>
#include <map>
#include <stdexcept>
#include <thread>

#include "tests/programs/hsa_helper.h"

namespace rocprofd::test {
namespace {

struct Fixture {
  Runtime runtime;
  const Executable kernels{runtime, runtime.gpu()};
  const Launch relu = kernels.Kernel("relu");
  const Queue queue{runtime.gpu()};
};

void ThrowThroughTheRuntime(Fixture&) {
  try {
    hsa_iterate_agents([](hsa_agent_t, void*) -> hsa_status_t { throw std::runtime_error("mine"); },
                       nullptr);
  } catch (const std::runtime_error& error) {
    printf("caught %s\n", error.what());
  }
}

// Puts a file of its own in the place of every socket, and checks after a line of input that nobody
// has used or closed it.
void ReuseSockets(Fixture& fixture) {
  constexpr int kMaxDescriptor = 256;
  const int file = fileno(tmpfile());
  std::vector<int> reused;
  for (int fd = STDERR_FILENO + 1; fd < kMaxDescriptor; ++fd) {
    struct stat about;
    if (fstat(fd, &about) == 0 && S_ISSOCK(about.st_mode)) reused.push_back(dup2(file, fd));
  }
  printf("reused %zu\n", reused.size());
  fflush(stdout);
  std::cin.get();
  fixture.queue.DispatchAndWait(fixture.relu);
  for (const int fd : reused) Require(lseek(fd, 0, SEEK_END) == 0, "the file is open and empty");
}

// Prints the times that it reads from a signal that three dispatches share.
void TimeSharedSignal(Fixture& fixture) {
  Check(hsa_amd_profiling_set_profiler_enabled(fixture.queue.get(), 1));
  const Signal done(3);
  for (int i = 0; i < 3; ++i) fixture.queue.Dispatch(fixture.relu, done);
  done.AwaitZero();
  hsa_amd_profiling_dispatch_time_t time;
  Check(hsa_amd_profiling_get_dispatch_time(fixture.runtime.gpu(), done, &time));
  printf("%" PRIu64 " %" PRIu64 "\n", time.start, time.end);
}

// The first dispatch seems to have the signal to itself.
void CountWithSignal(Fixture& fixture) {
  const Signal outstanding(0);
  for (int round = 0; round < 2; ++round) {
    const Signal gate;
    fixture.queue.Barrier({}, gate);
    for (int i = 0; i < 5; ++i) {
      hsa_signal_add_screlease(outstanding, 1);
      fixture.queue.Dispatch(fixture.relu, outstanding);
    }
    gate.Store(0);
    outstanding.AwaitZero();
  }
}

// The first of the three kernels may be waiting for the others, as a consumer does for producers.
void OverlapWithSharedSignal(Fixture& fixture) {
  Launch overlapping = fixture.relu;
  overlapping.overlaps = true;
  fixture.queue.DispatchAndWait(overlapping);
  const Signal gate;
  const Signal done(3);
  fixture.queue.Barrier({}, gate);
  for (const Launch& launch : {fixture.relu, overlapping, overlapping})
    fixture.queue.Dispatch(launch, done);
  gate.Store(0);
  done.AwaitZero();
}

// The runtime outlives a nested hsa_shut_down, and so must the agent.
void StartAndStopAgain(Fixture& fixture) {
  Check(hsa_init());
  fixture.queue.DispatchAndWait(fixture.relu);
  Check(hsa_shut_down());
  fixture.queue.DispatchAndWait(fixture.relu);
}

// The queue is left to hsa_shut_down, so its last times are read there.
void LeakQueue(Fixture& fixture) {
  static const Queue* const leaked = new Queue(fixture.runtime.gpu());
  leaked->DispatchBatch(fixture.relu, 100);
  leaked->Drain();
}

void DestroySignalsAtOnce(Fixture& fixture) {
  Check(hsa_amd_profiling_set_profiler_enabled(fixture.queue.get(), 0));
  for (int i = 0; i < 500; ++i) fixture.queue.DispatchAndWait(fixture.relu);
}

// As a graph launch does: hundreds of packets, across the ring's end, with one doorbell.
void RingOnceForMany(Fixture& fixture) {
  constexpr uint32_t kQueueSize = 512, kBatch = 300;
  const Queue queue(fixture.runtime.gpu(), kQueueSize);
  for (int round = 0; round < 4; ++round) {
    const uint64_t first = hsa_queue_add_write_index_relaxed(queue.get(), kBatch);
    for (uint64_t index = first; index < first + kBatch; ++index) {
      auto& packet =
          static_cast<hsa_kernel_dispatch_packet_t*>(queue.get()->base_address)[index % kQueueSize];
      packet = {.header = HSA_PACKET_TYPE_INVALID,
                .setup = 1,
                .workgroup_size_x = 64,
                .workgroup_size_y = 1,
                .workgroup_size_z = 1,
                .grid_size_x = 64,
                .grid_size_y = 1,
                .grid_size_z = 1,
                .kernel_object = fixture.relu.kernel_object,
                .kernarg_address = fixture.relu.arguments};
      std::atomic_ref(packet.header)
          .store(HSA_PACKET_TYPE_KERNEL_DISPATCH | 1 << HSA_PACKET_HEADER_BARRIER);
    }
    hsa_signal_store_screlease(queue.get()->doorbell_signal, first + kBatch - 1);
    queue.Drain();
  }
}

// Runs more threads than the agent has rings.
void ChurnThreads(Fixture& fixture) {
  for (int i = 0; i < 500; ++i)
    std::thread([&] { fixture.queue.DispatchAndWait(fixture.relu); }).join();
}

void CreateQueuesAtOnce(Fixture& fixture) {
  std::array<std::jthread, 8> threads;
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 8; ++i) {
        hsa_queue_t* queue = nullptr;
        Check(hsa_queue_create(fixture.runtime.gpu(), Queue::kSmallestSize, HSA_QUEUE_TYPE_MULTI,
                               nullptr, nullptr, UINT32_MAX, UINT32_MAX, &queue));
        Check(hsa_queue_destroy(queue));
      }
      fixture.queue.DispatchAndWait(fixture.relu);
    });
  }
}

void AskAboutImages(Fixture& fixture) {
  const hsa_ext_image_format_t format{HSA_EXT_IMAGE_CHANNEL_TYPE_FLOAT,
                                      HSA_EXT_IMAGE_CHANNEL_ORDER_R};
  printf("status %#x\n",
         hsa_ext_image_get_capability(fixture.runtime.gpu(), HSA_EXT_IMAGE_GEOMETRY_2D, &format,
                                      /*capability_mask=*/nullptr));
}

// The runtime refuses these before it looks at their pointers.
void PassWildPointers(Fixture&) {
  auto* wild = reinterpret_cast<char*>(0x10);
  printf("status %#x\n", hsa_executable_get_symbol_by_name(
                             {}, wild, nullptr, reinterpret_cast<hsa_executable_symbol_t*>(wild)));
  printf("status %#x\n", hsa_amd_memory_pool_allocate({}, 0, 0, reinterpret_cast<void**>(wild)));
}

void Allocate(Fixture& fixture) {
  printf("%p\n", static_cast<void*>(fixture.runtime.Allocate(fixture.runtime.gpu(), 3 << 20)));
}

const std::map<std::string, void (*)(Fixture&)> kHabits = {
    {"throw", ThrowThroughTheRuntime},
    {"reuse-sockets", ReuseSockets},
    {"time-shared-signal", TimeSharedSignal},
    {"count-with-signal", CountWithSignal},
    {"destroy-signals", DestroySignalsAtOnce},
    {"nest", StartAndStopAgain},
    {"leak-queue", LeakQueue},
    {"batch", RingOnceForMany},
    {"churn-threads", ChurnThreads},
    {"create-queues", CreateQueuesAtOnce},
    {"images", AskAboutImages},
    {"overlap", OverlapWithSharedSignal},
    {"wild-pointers", PassWildPointers},
    {"allocate", Allocate},
};

}  // namespace
}  // namespace rocprofd::test

int main(int argc, char** argv) {
  using namespace rocprofd::test;
  Require(argc == 2 && kHabits.contains(argv[1]), "the habit is known");
  Fixture fixture;
  kHabits.find(argv[1])->second(fixture);
  puts("ok");
}
