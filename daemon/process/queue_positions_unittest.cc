#include "daemon/process/queue_positions.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <vector>

namespace rocprofd::daemon {
namespace {

using abi::PacketView;
using Packets = std::vector<PacketView>;

constexpr uint64_t kReadIndex = 100;
constexpr auto kNone = PacketView::kUnknown, kPending = PacketView::kPending,
               kDone = PacketView::kDone;

PacketView Dispatch(char name, PacketView::Signal signal = kNone) {
  return {static_cast<uint64_t>(name), PacketView::kDispatch, signal};
}
PacketView Barrier(PacketView::Signal signal, bool waits = false) {
  return {0, PacketView::kBarrier, signal, waits};
}

abi::QueueView QueueOf(const Packets& passed, const Packets& live) {
  abi::QueueView queue{.gpu_id = 1, .read_index = kReadIndex};
  queue.write_index = kReadIndex + live.size();
  queue.passed_count = passed.size();
  queue.live_count = live.size();
  queue.live_dispatches = std::ranges::count(live, PacketView::kDispatch, &PacketView::type);
  std::ranges::copy(live, std::ranges::copy(passed, queue.packets).out);
  return queue;
}

// Such as "running b (or a) at 100, 2 in flight", of the first queue.
std::string Conclusion(std::vector<abi::QueueView> queues, std::optional<bool> has_waves) {
  const QueueReading reading{.queues = std::move(queues),
                             .kernel_names = {{'a', "a"}, {'b', "b"}, {'c', "c"}}};
  KernelNamer namer;
  const v1::WatchedQueue queue = LocateWork(
                                     reading, [&](uint32_t) { return has_waves; }, namer)
                                     .queues(0);
  if (queue.state() == v1::WatchedQueue::STATE_EMPTY) return "empty";
  return fmt::format("{} {}{} at {}, {} in flight",
                     queue.state() == v1::WatchedQueue::STATE_BLOCKED ? "blocked" : "running",
                     queue.kernel(),
                     queue.kernel_before().empty() ? "" : " (or " + queue.kernel_before() + ")",
                     queue.position(), queue.in_flight());
}

std::string Conclusion(const Packets& passed, const Packets& live,
                       std::optional<bool> has_waves = true) {
  return Conclusion({QueueOf(passed, live)}, has_waves);
}

TEST(QueuePositionsTest, TheKernelBeforeIsInDoubtUnlessASignalShowsItsEnd) {
  EXPECT_EQ(Conclusion({Dispatch('a')}, {Dispatch('b'), Dispatch('c')}),
            "running b (or a) at 100, 2 in flight");
  EXPECT_EQ(Conclusion({Dispatch('a'), Barrier(kDone)}, {Dispatch('b')}),
            "running b at 100, 1 in flight");
}

TEST(QueuePositionsTest, AnEarlyReadIndexHasPassedTheKernelThatRuns) {
  EXPECT_EQ(Conclusion({Dispatch('a', kPending)}, {Dispatch('b')}), "running a at 99, 2 in flight");
  EXPECT_EQ(Conclusion({Dispatch('a')}, {Barrier(kPending)}, std::nullopt),
            "running a at 99, 1 in flight");
  EXPECT_EQ(Conclusion({Dispatch('a')}, {}), "running a at 99, 1 in flight");
  EXPECT_EQ(Conclusion({Barrier(kNone, /*waits=*/true)}, {Dispatch('b')}, false),
            "blocked b at 99, 1 in flight");
}

TEST(QueuePositionsTest, ALateReadIndexHasNotPassedWhatHasEnded) {
  EXPECT_EQ(Conclusion({}, {Dispatch('a', kDone), Dispatch('b')}), "running b at 101, 1 in flight");
  EXPECT_EQ(Conclusion({}, {Dispatch('a', kDone)}, false), "empty");
}

TEST(QueuePositionsTest, ASignalThatStartsAtZeroHidesNoKernel) {
  EXPECT_EQ(Conclusion({}, {Dispatch('a', kDone), Barrier(kPending)}),
            "running a at 100, 1 in flight");
  EXPECT_EQ(Conclusion({}, {Dispatch('a', kDone)}), "running a at 100, 1 in flight");
}

TEST(QueuePositionsTest, AnEmptyRingIsIdleWithoutWavesOfItsOwn) {
  EXPECT_EQ(Conclusion({Dispatch('a', kPending)}, {}, false), "empty");
  EXPECT_EQ(Conclusion({Dispatch('a', kPending)}, {}, std::nullopt), "empty");
  abi::QueueView busy = QueueOf({}, {Dispatch('b')});
  busy.queue_id = 1;
  EXPECT_EQ(Conclusion({QueueOf({Dispatch('a')}, {}), busy}, true), "empty");
}

TEST(QueuePositionsTest, ABarrierIsToldFromTheKernelBehindIt) {
  EXPECT_EQ(Conclusion({Dispatch('a')}, {Barrier(kNone, /*waits=*/true), Dispatch('b')}, false),
            "blocked b at 100, 1 in flight");
}

TEST(QueuePositionsTest, AReadingFromOutsideIsDatedByTheOneBefore) {
  auto at = [](uint64_t taken_ns, uint64_t read_index, const QueueReading& earlier) {
    QueueReading reading{
        .queues = {abi::QueueView{.read_index = read_index, .write_index = taken_ns}},
        .taken_ns = taken_ns};
    reading.DateBy(earlier);
    return reading;
  };
  auto times = [](const QueueReading& reading) {
    return std::pair<int, int>(reading.queues[0].still_for_ns, reading.queues[0].elsewhere_ago_ns);
  };
  const QueueReading first = at(100, 1, {}), still = at(130, 1, first), moved = at(200, 2, still);
  EXPECT_EQ(times(first), std::pair(0, 0));
  EXPECT_EQ(times(still), std::pair(30, 0));
  EXPECT_EQ(times(moved), std::pair(0, 70));
  EXPECT_EQ(times(at(205, 2, moved)), std::pair(5, 75));
}

}  // namespace
}  // namespace rocprofd::daemon
