// What the HSA test programs share. Any failure prints its place and exits with status 1.
#pragma once

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace rocprofd::test {

void Require(bool condition, const char* expectation, const char* file = __builtin_FILE(),
             int line = __builtin_LINE());
void Check(hsa_status_t status, const char* file = __builtin_FILE(), int line = __builtin_LINE());

// The runtime's system clock, which counts nanoseconds.
uint64_t SystemTime();

// The HSA runtime, from hsa_init to hsa_shut_down.
class Runtime {
 public:
  Runtime();
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

  hsa_agent_t cpu() const { return cpu_; }
  hsa_agent_t gpu() const { return gpus_.front(); }
  const std::vector<hsa_agent_t>& gpus() const { return gpus_; }

  // Memory that every GPU can reach, freed with the runtime. The CPU's can hold kernel arguments.
  std::byte* Allocate(hsa_agent_t owner, size_t bytes);

 private:
  hsa_agent_t cpu_ = {};
  std::vector<hsa_agent_t> gpus_;
  std::vector<void*> allocations_;
};

// Owns a signal, and stands in for its handle.
class Signal {
 public:
  Signal() : Signal(1) {}
  explicit Signal(hsa_signal_value_t value);
  Signal(const Signal&) = delete;
  Signal& operator=(const Signal&) = delete;
  ~Signal();

  operator hsa_signal_t() const { return signal_; }  // NOLINT(google-explicit-constructor)

  hsa_signal_value_t Load() const { return hsa_signal_load_scacquire(signal_); }
  void Store(hsa_signal_value_t value) const { hsa_signal_store_screlease(signal_, value); }
  void AwaitZero() const;

 private:
  hsa_signal_t signal_ = {};
};

// A kernel, with all that its dispatch packet needs.
struct Launch {
  uint64_t kernel_object;
  void* arguments;
  std::array<uint32_t, 3> grid = {256, 1, 1};
  std::array<uint16_t, 3> workgroup = {64, 1, 1};
  uint32_t lds_bytes = 0;
  uint32_t scratch_bytes = 0;
  bool overlaps = false;  // Without the barrier bit.
};

// A code object, loaded on one GPU.
class Executable {
 public:
  // The kernels of kernels.cl, unless ROCPROFD_TEST_KERNELS names another code object.
  static std::string DefaultPath();

  Executable(Runtime& runtime, hsa_agent_t gpu, const std::string& path = DefaultPath());
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  ~Executable();

  // `name` is without ".kd". The arguments are all zero.
  Launch Kernel(const std::string& name) const;

 private:
  hsa_agent_t gpu_;
  int file_;
  hsa_code_object_reader_t reader_ = {};
  hsa_executable_t executable_ = {};
  void* zeroed_arguments_;
};

// A queue that several threads may submit to. Submitting waits while it is full.
class Queue {
 public:
  static constexpr uint32_t kSmallestSize = 64;
  static constexpr uint32_t kDefaultSize = 4096;

  explicit Queue(hsa_agent_t gpu, uint32_t size = kDefaultSize,
                 hsa_queue_type32_t type = HSA_QUEUE_TYPE_MULTI);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue();

  hsa_queue_t* get() const { return queue_; }

  void Dispatch(const Launch& launch, hsa_signal_t completion = {}) const;
  // With one ring of the doorbell, as a graph is launched.
  void DispatchBatch(const Launch& launch, uint32_t count) const;
  void DispatchAndWait(const Launch& launch) const;
  void Barrier(hsa_signal_t completion, hsa_signal_t dependency = {},
               hsa_packet_type_t type = HSA_PACKET_TYPE_BARRIER_AND) const;
  // Waits for all that was submitted so far.
  void Drain() const;

  // The steps of a submission, for a program that takes them in a way of its own.
  uint64_t ReserveBySwap() const;
  void AwaitRoom(uint64_t last_index) const;
  void Fill(uint64_t index, const Launch& launch, hsa_signal_t completion) const;
  // The first word makes the packet valid, so it goes in last.
  void Fill(uint64_t index, uint32_t first_word, const void* packet) const;

 private:
  void Submit(hsa_packet_type_t type, uint16_t setup, const void* packet, bool barrier_bit,
              uint32_t copies = 1) const;

  hsa_queue_t* queue_ = nullptr;
};

}  // namespace rocprofd::test
