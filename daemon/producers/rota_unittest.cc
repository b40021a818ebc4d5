#include "daemon/producers/rota.h"

#include <gtest/gtest.h>

#include <deque>
#include <vector>

#include "daemon/producers/test_agent.h"

namespace rocprofd::daemon {
namespace {

// So many does the daemon read at once.
constexpr size_t kCallsPerStep = (64 << 10) / sizeof(rocprofd_record_t);

// An agent, its producer, and a sink that spends 100 us of CPU time on each step.
class Pipeline final : public RecordSink {
 public:
  Pipeline(Rota& rota, const AgentClock& clock, Ledger& ledger) {
    producer = Producer::Welcome(agent_.Connect(), {}, {.protocol_version = abi::kProtocolVersion},
                                 {clock, ledger, rota.share()}, kRingBytes)
                   .value();
    rota.Add(*producer);
    producer->Attach(*this);
    producer->RequestSync();
    producer->SendRequest();
    agent_.Receive();
  }
  ~Pipeline() override { producer->Detach(*this); }

  void Write(uint32_t steps) {
    const std::vector<rocprofd_record_t> calls(
        kCallsPerStep, {.size = sizeof(rocprofd_record_t), .kind = ROCPROFD_KIND_HSA_CALL});
    for (uint32_t step = 0; step < steps; ++step) {
      agent_.WriteChunk(
          step / 2, {reinterpret_cast<const char*>(calls.data()), calls.size() * sizeof calls[0]});
    }
  }

  void AddProbesTo(abi::Probes& probes) const override {
    probes.kinds = abi::KindBit(ROCPROFD_KIND_HSA_CALL);
  }
  void OnEvents(RecordRange records) override {
    received += std::ranges::distance(records);
    const uint64_t until_ns = abi::ReadNs(CLOCK_THREAD_CPUTIME_ID) + 100 * kMicrosecond;
    while (abi::ReadNs(CLOCK_THREAD_CPUTIME_ID) < until_ns) {
    }
  }
  void OnCatalog(const rocprofd_record_t&) override {}
  void OnCompletions(std::span<const abi::Completion>) override {}
  void OnDrops(unsigned, uint64_t) override {}
  void OnGap(v1::Gap gap) override { EXPECT_NE(gap, v1::GAP_CORRUPT_DATA); }
  void OnProducerGone(bool) override {}

  size_t received = 0;
  std::unique_ptr<Producer> producer;

 private:
  static constexpr uint32_t kRingBytes = 64 << 20;  // A chunk then holds two steps.
  TestAgent agent_;
};

class RotaTest : public testing::Test {
 protected:
  const AgentClock clock_{abi::Clock::kBoottime, {0, 0}, {1, 1}};
  const Quotas quotas_;
  Ledger ledger_{quotas_};
  Rota rota_;
};

TEST_F(RotaTest, AFloodGetsOneSliceHoweverManyProcessesItHas) {
  std::deque<Pipeline> processes;
  for (int i = 0; i < 8; ++i) processes.emplace_back(rota_, clock_, ledger_).Write(20);
  auto received = [&] {
    size_t total = 0;
    for (const Pipeline& process : processes) total += process.received;
    return total;
  };
  for (size_t before = 0; rota_.Poll() == 0; before = received()) {
    ASSERT_LE(received() - before, 5 * kCallsPerStep);
  }
  EXPECT_EQ(received(), 8 * 20 * kCallsPerStep);
}

TEST_F(RotaTest, WorkThatCannotWaitIsBoundedAndPaidBack) {
  Pipeline process(rota_, clock_, ledger_);
  process.Write(600);
  EXPECT_FALSE(process.producer->DrainAll());
  const size_t at_once = process.received;
  EXPECT_LE(at_once, 500 * kCallsPerStep);
  for (int tick = 0; tick < 90; ++tick) EXPECT_EQ(rota_.Poll(), 0);
  EXPECT_EQ(process.received, at_once);
  while (rota_.Poll() == 0) {
  }
  EXPECT_EQ(process.received, 600 * kCallsPerStep);
}

}  // namespace
}  // namespace rocprofd::daemon
