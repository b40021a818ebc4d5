// The application that is measured, with and without a tool.
//
//   calls COUNT        times batches of the cheapest HSA call
//   dispatches COUNT   times batches of dispatches, on the submitting thread
//   graphs COUNT       the same, with one ring of the doorbell for each batch
//   chains COUNT       times batches of kernels that the GPU runs back to back
//   wakes COUNT        times batches of launching a kernel and waiting for it
//   loop COUNT         dispatches as fast as the queue allows
//   steady COUNT       dispatches for a second, so many in bursts a millisecond apart
//   load COUNT         loads its code object so many times more
//   threads COUNT      starts threads that each make 50,000 calls at a slow pace, and then sleep
//   pace RATE          sets the calls per second of `stream`
//   stream COUNT       makes calls at that pace, and answers with the rate that it reached

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <latch>
#include <memory>
#include <thread>

#include "benchmarks/programs/batches.h"
#include "tests/programs/hsa_helper.h"

namespace rocprofd::benchmark {
namespace {

class Application {
 public:
  int Run() {
    return Serve({{"calls", Repeating([queue = queue_.get()] { Call(queue); })},
                  {"dispatches", [&](uint64_t n) { return Batches([&] { return Submit(n); }); }},
                  {"graphs", [&](uint64_t n) { return Batches([&] { return SubmitAtOnce(n); }); }},
                  {"chains", [&](uint64_t n) { return Batches([&] { return RunChain(n); }); }},
                  {"wakes", [&](uint64_t n) { return Batches([&] { return LaunchAndWait(n); }); }},
                  {"loop", std::bind_front(&Application::Loop, this)},
                  {"steady", std::bind_front(&Application::DispatchSteadily, this)},
                  {"load", std::bind_front(&Application::Load, this)},
                  {"threads", std::bind_front(&Application::StartThreads, this)},
                  {"pace", std::bind_front(&Application::Pace, this)},
                  {"stream", std::bind_front(&Application::Stream, this)}});
  }

 private:
  static void Call(const hsa_queue_t* queue) { hsa_queue_load_read_index_relaxed(queue); }

  double Submit(uint64_t count) const {
    return TimeBehindBarrier(count, count, [&] { queue_.Dispatch(kernel_); });
  }

  double SubmitAtOnce(uint64_t count) const {
    return TimeBehindBarrier(count, 1, [&] { queue_.DispatchBatch(kernel_, count); });
  }

  // The barrier keeps the virtual GPU from competing while the steps are timed.
  template <typename Step>
  double TimeBehindBarrier(uint64_t packets, uint64_t steps, Step step) const {
    test::Require(packets > 0 && packets < test::Queue::kDefaultSize,
                  "the batch fits in the queue");
    gate_.Store(1);
    queue_.Barrier({}, gate_);
    const double ns = TimeEach(CLOCK_THREAD_CPUTIME_ID, steps, step);
    gate_.Store(0);
    queue_.Drain();
    return ns;
  }

  // All are queued before the first may start, so the time is the device's and not the host's.
  double RunChain(uint64_t count) const {
    test::Require(count > 0 && count + 1 < test::Queue::kDefaultSize,
                  "the batch fits in the queue");
    gate_.Store(1);
    done_.Store(1);
    queue_.Barrier({}, gate_);
    for (uint64_t i = 1; i < count; ++i) queue_.Dispatch(kernel_);
    queue_.Dispatch(kernel_, done_);
    const double ns = TimeEach(CLOCK_MONOTONIC, 1, [&] {
      gate_.Store(0);
      done_.AwaitZero();
    });
    return ns / count;
  }

  // The median, since wall time includes whatever else the machine did.
  double LaunchAndWait(uint64_t count) const {
    test::Require(count > 0, "the batch has a launch");
    Figures each(count);
    for (double& ns : each) {
      done_.Store(1);
      ns = TimeEach(CLOCK_MONOTONIC, 1, [&] {
        queue_.Dispatch(kernel_, done_);
        done_.AwaitZero();
      });
    }
    std::ranges::sort(each);
    return each[count / 2];
  }

  Figures Loop(uint64_t count) const {
    for (uint64_t i = 0; i < count; ++i) queue_.Dispatch(kernel_);
    queue_.Drain();
    return {};
  }

  Figures DispatchSteadily(uint64_t count) const {
    constexpr uint64_t kBursts = 1000;
    const auto start = std::chrono::steady_clock::now();
    for (uint64_t done = 0, burst = 1; burst <= kBursts; ++burst) {
      for (; done < count * burst / kBursts; ++done) queue_.Dispatch(kernel_);
      std::this_thread::sleep_until(start + std::chrono::milliseconds(burst));
    }
    queue_.Drain();
    return {};
  }

  Figures Load(uint64_t count) {
    for (uint64_t i = 0; i < count; ++i) more_code_.emplace_back(runtime_, runtime_.gpu());
    return {};
  }

  Figures StartThreads(uint64_t count) const {
    constexpr int kBursts = 250, kCallsPerBurst = 200;
    const auto finished = std::make_shared<std::latch>(count);
    for (uint64_t i = 0; i < count; ++i) {
      std::thread([finished, queue = queue_.get()] {
        for (int burst = 0; burst < kBursts; ++burst) {
          for (int call = 0; call < kCallsPerBurst; ++call) Call(queue);
          std::this_thread::sleep_for(std::chrono::milliseconds(10));
        }
        finished->count_down();
        for (;;) pause();
      }).detach();
    }
    finished->wait();
    return {static_cast<double>(count * kBursts * kCallsPerBurst)};
  }

  Figures Pace(uint64_t rate) {
    calls_per_burst_ = std::max<uint64_t>(1, rate / kBurstsPerSecond);
    return {};
  }

  Figures Stream(uint64_t count) const {
    const auto start = std::chrono::steady_clock::now();
    auto due = start;
    for (uint64_t left = count; left > 0; due += kBurstPeriod) {
      std::this_thread::sleep_until(due);
      for (uint64_t i = std::min(left, calls_per_burst_); i > 0; --i, --left) Call(queue_.get());
    }
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    return {count / taken.count()};
  }

  static constexpr std::chrono::microseconds kBurstPeriod{100};
  static constexpr uint64_t kBurstsPerSecond = std::chrono::seconds(1) / kBurstPeriod;

  test::Runtime runtime_;
  const test::Executable executable_{runtime_, runtime_.gpu()};
  const test::Launch kernel_ = executable_.Kernel("vector_add");
  std::deque<test::Executable> more_code_;
  const test::Signal gate_, done_;
  const test::Queue queue_{runtime_.gpu()};
  uint64_t calls_per_burst_ = 1;
};

}  // namespace
}  // namespace rocprofd::benchmark

int main() { return rocprofd::benchmark::Application().Run(); }
