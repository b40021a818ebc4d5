// Prints "ready", and then "ok" for each line of its standard input, after a round of work that two
// profilers can both time: no two dispatches or copies in flight share a signal. It makes one round
// at the end of its input too. The lines "start" and "stop" switch the SDK's tracing instead.

#include <dlfcn.h>

#include <cstring>
#include <iostream>
#include <thread>

#include "tests/programs/hsa_helper.h"

namespace rocprofd::test {
namespace {

class MixedWork {
 public:
  void Round() {
    DispatchInEveryWay();
    DispatchFromThreads();
    ReplaceQueues();
    CopyThereAndBack();
  }

 private:
  static constexpr size_t kBytes = 1 << 20;

  void DispatchInEveryWay() const {
    Launch overlapping = kernels_.Kernel("vector_add");
    overlapping.overlaps = true;
    for (const Launch& launch : {kernels_.Kernel("relu"), overlapping}) {
      queue_.Dispatch(launch);
      queue_.DispatchAndWait(launch);
      queue_.DispatchBatch(launch, 20);
      queue_.Drain();
    }
  }

  // Each thread has a queue of its own too, which it destroys.
  void DispatchFromThreads() const {
    const Launch launch = kernels_.Kernel("matrix_multiply");
    std::array<std::jthread, 8> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        const Queue own_queue(runtime_.gpu(), Queue::kSmallestSize);
        const Signal reused;
        for (const Queue* queue : {&queue_, &own_queue, &queue_}) {
          for (int i = 0; i < 12; ++i) queue->Dispatch(launch);
          reused.Store(1);
          queue->Dispatch(launch, reused);
          reused.AwaitZero();
        }
      });
    }
  }

  // A new queue tends to get the address of the last, of which a tool must have kept nothing.
  void ReplaceQueues() const {
    for (int i = 0; i < 4; ++i) {
      Queue(runtime_.gpu(), Queue::kSmallestSize).DispatchAndWait(kernels_.Kernel("relu"));
    }
  }

  void CopyThereAndBack() const {
    memset(input_, input_[0] == std::byte{1} ? 2 : 1, kBytes);
    const Signal there;
    const Signal back;
    const hsa_signal_t dependency = there;
    Check(hsa_amd_memory_async_copy(device_, runtime_.gpu(), input_, runtime_.cpu(), kBytes, 0,
                                    nullptr, there));
    Check(hsa_amd_memory_async_copy(output_, runtime_.cpu(), device_, runtime_.gpu(), kBytes, 1,
                                    &dependency, back));
    back.AwaitZero();
    Require(memcmp(input_, output_, kBytes) == 0, "the data came back");
  }

  Runtime runtime_;
  const Executable kernels_{runtime_, runtime_.gpu()};
  const Queue queue_{runtime_.gpu(), Queue::kSmallestSize};
  std::byte* input_ = runtime_.Allocate(runtime_.cpu(), kBytes);
  std::byte* output_ = runtime_.Allocate(runtime_.cpu(), kBytes);
  std::byte* device_ = runtime_.Allocate(runtime_.gpu(), kBytes);
};

void SwitchSdk(bool on) {
  void* sdk = dlopen("librocprofiler-sdk.so.1", RTLD_LAZY | RTLD_NOLOAD);
  Require(sdk != nullptr, "the SDK is loaded");
  reinterpret_cast<void (*)(bool)>(dlsym(sdk, "rocprofiler_stand_in_trace"))(on);
}

}  // namespace
}  // namespace rocprofd::test

int main() {
  rocprofd::test::MixedWork work;
  std::cout << "ready\n" << std::flush;
  for (std::string line; std::getline(std::cin, line);) {
    if (line == "start" || line == "stop") {
      rocprofd::test::SwitchSdk(line == "start");
    } else {
      work.Round();
    }
    std::cout << "ok\n" << std::flush;
  }
  work.Round();
}
