// hsa_rocm10_copies SCENE: runs two kernels, and between them one batch of copies among the host
// and two GPUs, whose data it checks. Then it prints "done" and waits for its input to end.

#include <algorithm>
#include <iostream>
#include <map>
#include <thread>

#include "tests/programs/hsa_helper.h"
#include "tests/programs/stand_ins/rocm10_api.h"

namespace rocprofd::test {
namespace {

using stand_in::CopyOperation;
using stand_in::CopyType;

constexpr size_t kKiB = 1024;

// Each buffer starts out filled with a byte of its own.
struct Buffer {
  bool HasDataOf(const Buffer& other, size_t bytes) const {
    return std::count(data, data + bytes + 1, other.fill) == static_cast<ptrdiff_t>(bytes);
  }

  hsa_agent_t owner;
  std::byte* data;
  std::byte fill;
};

CopyOperation Single(const Buffer& to, const Buffer& from, size_t bytes, hsa_signal_t completion) {
  return {.completion = completion,
          .source = from.data,
          .source_agent = from.owner,
          .destination_agent = to.owner,
          .destination = to.data,
          .bytes = bytes};
}

class Scenes {
 public:
  void SignalEach() {
    const Signal up;
    const Signal across;
    Submit(
        {Single(first_[0], host_[0], kKiB, up), Single(second_[0], first_[1], 2 * kKiB, across)});
    Require(first_[0].HasDataOf(host_[0], kKiB) && second_[0].HasDataOf(first_[1], 2 * kKiB),
            "the data arrived");
  }

  void SharedSignal() {
    const Signal done(3);
    Submit({Single(first_[0], host_[0], kKiB, done), Single(first_[1], host_[0], 2 * kKiB, done),
            Single(host_[1], second_[0], 4 * kKiB, done)});
    Require(first_[0].HasDataOf(host_[0], kKiB) && first_[1].HasDataOf(host_[0], 2 * kKiB) &&
                host_[1].HasDataOf(second_[0], 4 * kKiB),
            "the data arrived");
  }

  void Entries() {
    std::array<void*, 3> sources = {host_[0].data, host_[0].data, host_[1].data};
    std::array<void*, 3> destinations = {first_[0].data, second_[0].data, first_[1].data};
    std::array agents = {first_[0].owner, second_[0].owner, first_[1].owner};
    std::array sizes = {kKiB, 2 * kKiB, 4 * kKiB};
    const Signal done;
    Submit({{.entries = 3,
             .completion = done,
             .sources = sources.data(),
             .source_agent = runtime_.cpu(),
             .destination_agents = agents.data(),
             .destinations = destinations.data(),
             .sizes = sizes.data()}});
    Require(first_[0].HasDataOf(host_[0], kKiB) && second_[0].HasDataOf(host_[0], 2 * kKiB) &&
                first_[1].HasDataOf(host_[1], 4 * kKiB),
            "the data arrived");
  }

  void Broadcast() {
    std::array<void*, 3> destinations = {second_[0].data, host_[0].data, second_[1].data};
    std::array agents = {second_[0].owner, host_[0].owner, second_[1].owner};
    const Signal done;
    Submit({{.type = CopyType::kBroadcast,
             .entries = 3,
             .completion = done,
             .source = first_[0].data,
             .source_agent = first_[0].owner,
             .destination_agents = agents.data(),
             .destinations = destinations.data(),
             .bytes = kKiB}});
    for (const Buffer& each : {second_[0], host_[0], second_[1]}) {
      Require(each.HasDataOf(first_[0], kKiB), "the data arrived");
    }
  }

  void Swap() {
    const Signal done;
    CopyOperation swap = Single(first_[0], host_[0], kKiB, done);
    swap.type = CopyType::kSwap;
    swap.destination_bytes = kKiB;
    Submit({swap});
    Require(first_[0].HasDataOf(host_[0], kKiB) && host_[0].HasDataOf(first_[0], kKiB),
            "the data changed places");
  }

  // As HIP does when it pulls from a peer, this names a GPU that does not own the source.
  void Pull() {
    const Signal done;
    CopyOperation pull = Single(first_[0], second_[0], kKiB, done);
    pull.source_agent = first_[0].owner;
    Submit({pull});
    Require(first_[0].HasDataOf(second_[0], kKiB), "the data arrived");
  }

  void Refused() {
    const Signal done;
    const std::array batch = {Single(first_[0], host_[0], kKiB, done), CopyOperation{}};
    Require(CopyBatch(batch.data(), batch.size(), 0, nullptr) == HSA_STATUS_ERROR_INVALID_ARGUMENT,
            "the batch is refused");
    Require(done.Load() == 1, "the signal is untouched");
  }

  void FutureVersion() {
    const Signal done;
    CopyOperation operation = Single(first_[0], host_[0], kKiB, done);
    operation.version = stand_in::kFutureVersion;
    Submit({operation});
    Require(first_[0].HasDataOf(host_[0], kKiB), "the data arrived");
  }

  void RunKernel() const {
    queue_.DispatchAndWait(kernels_.Kernel("relu"));
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }

 private:
  static void Submit(const std::vector<CopyOperation>& batch) {
    const Signal gate;
    const hsa_signal_t dependency = gate;
    Check(CopyBatch(batch.data(), batch.size(), 1, &dependency));
    for (const CopyOperation& operation : batch) {
      Require(hsa_signal_load_scacquire(operation.completion) > 0, "the batch waits");
    }
    gate.Store(0);
    for (const CopyOperation& operation : batch) {
      while (hsa_signal_wait_scacquire(operation.completion, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX,
                                       HSA_WAIT_STATE_BLOCKED) != 0) {
      }
    }
  }

  std::array<Buffer, 2> TwoBuffers(hsa_agent_t owner) {
    constexpr size_t kBytes = 8 * kKiB;
    std::array<Buffer, 2> buffers;
    for (Buffer& buffer : buffers) {
      buffer = {owner, runtime_.Allocate(owner, kBytes), std::byte{++last_fill_}};
      std::fill_n(buffer.data, kBytes, buffer.fill);
    }
    return buffers;
  }

  Runtime runtime_;
  const Executable kernels_{runtime_, runtime_.gpu()};
  const Queue queue_{runtime_.gpu()};
  uint8_t last_fill_ = 0;
  const std::array<Buffer, 2> host_ = TwoBuffers(runtime_.cpu());
  const std::array<Buffer, 2> first_ = TwoBuffers(runtime_.gpus().front());
  const std::array<Buffer, 2> second_ = TwoBuffers(runtime_.gpus().back());
};

}  // namespace
}  // namespace rocprofd::test

int main(int argc, char** argv) {
  using rocprofd::test::Scenes;
  const std::map<std::string, void (Scenes::*)()> by_name = {
      {"signal-each", &Scenes::SignalEach},
      {"shared-signal", &Scenes::SharedSignal},
      {"entries", &Scenes::Entries},
      {"broadcast", &Scenes::Broadcast},
      {"swap", &Scenes::Swap},
      {"pull", &Scenes::Pull},
      {"refused", &Scenes::Refused},
      {"future-version", &Scenes::FutureVersion}};
  const auto scene = by_name.find(argc == 2 ? argv[1] : "");
  rocprofd::test::Require(scene != by_name.end(), "the scene is known");
  Scenes scenes;
  scenes.RunKernel();
  (scenes.*scene->second)();
  scenes.RunKernel();
  std::cout << "done\n" << std::flush;
  std::cin.get();
}
