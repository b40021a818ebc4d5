// No runtime that we can run has these functions, so this builds their table from plain numbers.

#include "agent-lib/hsa/bypassing_queues.h"

#include <gmock/gmock.h>

#include <array>
#include <cstdint>
#include <utility>
#include <vector>

namespace rocprofd::agent {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

constexpr size_t kAcquire = 76, kCreate = 86;
constexpr hsa_agent_t kGpu = {7};

// As words, so that the struct's layout is tested too.
using Descriptor = std::array<uint64_t, 12>;
constexpr size_t kQueueWord = 4;
constexpr uint64_t kSdma = 1;
constexpr uint64_t kGarbage = 0xdead;

Descriptor Describe(uint64_t type, uint64_t engine = 0, uint64_t version = 1) {
  return {version | engine << 32, 0, 0, 0, kGarbage, 0, type};
}

std::array<hsa_queue_t, 3> g_queues;
std::vector<std::pair<hsa_queue_t*, uint32_t>> g_created;
std::vector<std::pair<hsa_queue_t*, uint64_t>> g_acquired;

hsa_status_t Acquire(hsa_agent_t, uint32_t type, uint32_t, void*, void*, uint64_t flags,
                     hsa_queue_t** handle) {
  if (type != HSA_QUEUE_TYPE_MULTI) return HSA_STATUS_ERROR_INVALID_QUEUE_CREATION;
  *handle = &g_queues.at(flags);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t Create(hsa_agent_t, Descriptor* descriptors, uint32_t count) {
  if (descriptors == nullptr) return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  for (uint32_t i = 0; i < count; ++i) {
    if (i == g_queues.size()) return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
    descriptors[i][kQueueWord] = reinterpret_cast<uint64_t>(&g_queues[i]);
  }
  return HSA_STATUS_SUCCESS;
}

class BypassingQueuesTest : public testing::Test {
 protected:
  struct Table {
    TableHeader header;
    std::array<void*, kCreate + 1> slots;
  };

  BypassingQueuesTest() {
    g_created.clear();
    g_acquired.clear();
    root_.slots[1] = &amd_;
    amd_.slots[kAcquire] = reinterpret_cast<void*>(&Acquire);
    amd_.slots[kCreate] = reinterpret_cast<void*>(&Create);
  }

  void Watch(size_t slots = kCreate + 1) {
    amd_.header = {2, static_cast<uint32_t>(sizeof(TableHeader) + slots * sizeof(void*))};
    WatchBypassingQueues(
        TableLayout(&root_.header),
        {.created = [](hsa_queue_t* queue, hsa_agent_t,
                       hsa_queue_type32_t type) { g_created.emplace_back(queue, type); },
         .acquired = [](hsa_queue_t* handle,
                        hsa_agent_t gpu) { g_acquired.emplace_back(handle, gpu.handle); }});
  }

  hsa_status_t CallAcquire(uint32_t type, hsa_queue_t** handle) {
    return reinterpret_cast<decltype(&Acquire)>(amd_.slots[kAcquire])(kGpu, type, 0, nullptr,
                                                                      nullptr, 2, handle);
  }
  hsa_status_t CallCreate(Descriptor* descriptors, uint32_t count) {
    return reinterpret_cast<decltype(&Create)>(amd_.slots[kCreate])(kGpu, descriptors, count);
  }

  Table root_ = {};
  Table amd_ = {};
};

TEST_F(BypassingQueuesTest, TouchesNothingBeyondTheTablesEnd) {
  const auto before = amd_.slots;
  Watch(kAcquire);
  EXPECT_EQ(amd_.slots, before);
  Watch(kCreate);
  EXPECT_NE(amd_.slots[kAcquire], before[kAcquire]);
  EXPECT_EQ(amd_.slots[kCreate], before[kCreate]);
}

TEST_F(BypassingQueuesTest, TellsOfAnAcquiredQueueOnceEvenAfterASecondInit) {
  Watch();
  Watch();
  hsa_queue_t* handle = nullptr;
  EXPECT_EQ(CallAcquire(HSA_QUEUE_TYPE_SINGLE, &handle), HSA_STATUS_ERROR_INVALID_QUEUE_CREATION);
  EXPECT_EQ(CallAcquire(HSA_QUEUE_TYPE_MULTI, &handle), HSA_STATUS_SUCCESS);
  EXPECT_EQ(handle, &g_queues[2]);
  EXPECT_THAT(g_acquired, ElementsAre(Pair(handle, kGpu.handle)));
}

TEST_F(BypassingQueuesTest, TellsOfTheComputeQueuesOfABatchThatSucceeds) {
  Watch();
  std::array batch = {Describe(HSA_QUEUE_TYPE_SINGLE), Describe(0, kSdma),
                      Describe(HSA_QUEUE_TYPE_COOPERATIVE), Describe(HSA_QUEUE_TYPE_MULTI)};
  EXPECT_EQ(CallCreate(batch.data(), batch.size()), HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  EXPECT_EQ(batch.back()[kQueueWord], kGarbage);
  EXPECT_THAT(g_created, IsEmpty());
  EXPECT_EQ(CallCreate(batch.data(), g_queues.size()), HSA_STATUS_SUCCESS);
  EXPECT_THAT(g_created, ElementsAre(Pair(&g_queues[0], uint32_t{HSA_QUEUE_TYPE_SINGLE}),
                                     Pair(&g_queues[2], uint32_t{HSA_QUEUE_TYPE_COOPERATIVE})));
}

TEST_F(BypassingQueuesTest, PassesOnWhatItCannotRead) {
  Watch();
  EXPECT_EQ(CallCreate(nullptr, 1), HSA_STATUS_ERROR_INVALID_ARGUMENT);
  Descriptor newer = Describe(HSA_QUEUE_TYPE_MULTI, 0, /*version=*/2);
  EXPECT_EQ(CallCreate(&newer, 1), HSA_STATUS_SUCCESS);
  EXPECT_THAT(g_created, IsEmpty());
}

}  // namespace
}  // namespace rocprofd::agent
