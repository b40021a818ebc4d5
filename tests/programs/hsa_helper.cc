#include "tests/programs/hsa_helper.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <thread>

namespace rocprofd::test {
namespace {

constexpr size_t kPacketBytes = sizeof(hsa_kernel_dispatch_packet_t);
constexpr size_t kArgumentBytes = 4096;
constexpr uint16_t kDimensions = 3;
constexpr std::chrono::microseconds kFullQueuePause(20);

// The first global pool that has `flag`.
hsa_amd_memory_pool_t FindPool(hsa_agent_t agent, hsa_amd_memory_pool_global_flag_t flag) {
  std::vector<hsa_amd_memory_pool_t> pools;
  const auto collect = [](hsa_amd_memory_pool_t pool, void* list) {
    static_cast<decltype(pools)*>(list)->push_back(pool);
    return HSA_STATUS_SUCCESS;
  };
  Check(hsa_amd_agent_iterate_memory_pools(agent, collect, &pools));
  std::erase_if(pools, [&](hsa_amd_memory_pool_t pool) {
    uint32_t flags = 0;
    Check(hsa_amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &flags));
    return (flags & flag) == 0;
  });
  Require(!pools.empty(), "the agent has a memory pool");
  return pools.front();
}

uint32_t FirstWord(hsa_packet_type_t type, uint16_t setup, bool barrier_bit) {
  return type << HSA_PACKET_HEADER_TYPE | barrier_bit << HSA_PACKET_HEADER_BARRIER |
         HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
         HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE | uint32_t{setup} << 16;
}

hsa_kernel_dispatch_packet_t PacketOf(const Launch& launch, hsa_signal_t completion) {
  return {.workgroup_size_x = launch.workgroup[0],
          .workgroup_size_y = launch.workgroup[1],
          .workgroup_size_z = launch.workgroup[2],
          .grid_size_x = launch.grid[0],
          .grid_size_y = launch.grid[1],
          .grid_size_z = launch.grid[2],
          .private_segment_size = launch.scratch_bytes,
          .group_segment_size = launch.lds_bytes,
          .kernel_object = launch.kernel_object,
          .kernarg_address = launch.arguments,
          .completion_signal = completion};
}

}  // namespace

void Require(bool condition, const char* expectation, const char* file, int line) {
  if (condition) return;
  fflush(stdout);
  fprintf(stderr, "%s:%d: failed: %s\n", file, line, expectation);
  _exit(EXIT_FAILURE);
}

void Check(hsa_status_t status, const char* file, int line) {
  if (status == HSA_STATUS_SUCCESS) return;
  const char* description = "an HSA call";
  hsa_status_string(status, &description);
  Require(false, description, file, line);
}

uint64_t SystemTime() {
  uint64_t time = 0;
  Check(hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP, &time));
  return time;
}

Runtime::Runtime() {
  Check(hsa_init());
  const auto add_agent = [](hsa_agent_t agent, void* self) {
    hsa_device_type_t type;
    Check(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
    if (type == HSA_DEVICE_TYPE_GPU) {
      static_cast<Runtime*>(self)->gpus_.push_back(agent);
    } else {
      static_cast<Runtime*>(self)->cpu_ = agent;
    }
    return HSA_STATUS_SUCCESS;
  };
  Check(hsa_iterate_agents(add_agent, this));
  Require(!gpus_.empty(), "there is a GPU");
}

Runtime::~Runtime() {
  for (void* allocation : allocations_) Check(hsa_amd_memory_pool_free(allocation));
  Check(hsa_shut_down());
}

std::byte* Runtime::Allocate(hsa_agent_t owner, size_t bytes) {
  const auto kind = owner.handle == cpu_.handle ? HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT
                                                : HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED;
  void* memory = nullptr;
  Check(hsa_amd_memory_pool_allocate(FindPool(owner, kind), bytes, 0, &memory));
  Check(hsa_amd_agents_allow_access(gpus_.size(), gpus_.data(), nullptr, memory));
  allocations_.push_back(memory);
  return static_cast<std::byte*>(memory);
}

Signal::Signal(hsa_signal_value_t value) { Check(hsa_signal_create(value, 0, nullptr, &signal_)); }

Signal::~Signal() { Check(hsa_signal_destroy(signal_)); }

void Signal::AwaitZero() const {
  while (hsa_signal_wait_scacquire(signal_, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX,
                                   HSA_WAIT_STATE_BLOCKED) != 0) {
  }
}

std::string Executable::DefaultPath() {
  if (const char* chosen = getenv("ROCPROFD_TEST_KERNELS")) return chosen;
  std::array<char, PATH_MAX> program = {};
  Require(readlink("/proc/self/exe", program.data(), program.size() - 1) > 0, "/proc is mounted");
  const std::string path = program.data();
  return path.substr(0, path.rfind('/')) + "/../kernels.hsaco";
}

Executable::Executable(Runtime& runtime, hsa_agent_t gpu, const std::string& path)
    : gpu_(gpu),
      file_(open(path.c_str(), O_RDONLY | O_CLOEXEC)),
      zeroed_arguments_(runtime.Allocate(runtime.cpu(), kArgumentBytes)) {
  Require(file_ >= 0, ("can open " + path).c_str());
  memset(zeroed_arguments_, 0, kArgumentBytes);
  Check(hsa_code_object_reader_create_from_file(file_, &reader_));
  Check(hsa_executable_create_alt(HSA_PROFILE_FULL, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT,
                                  nullptr, &executable_));
  Check(hsa_executable_load_agent_code_object(executable_, gpu, reader_, nullptr, nullptr));
  Check(hsa_executable_freeze(executable_, nullptr));
}

Executable::~Executable() {
  Check(hsa_executable_destroy(executable_));
  Check(hsa_code_object_reader_destroy(reader_));
  close(file_);
}

Launch Executable::Kernel(const std::string& name) const {
  hsa_executable_symbol_t symbol;
  Check(hsa_executable_get_symbol_by_name(executable_, (name + ".kd").c_str(), &gpu_, &symbol));
  Launch launch = {.arguments = zeroed_arguments_};
  Check(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT,
                                       &launch.kernel_object));
  return launch;
}

Queue::Queue(hsa_agent_t gpu, uint32_t size, hsa_queue_type32_t type) {
  // ROCr 7 corrupts its heap if two threads create queues at once.
  static std::mutex creation;
  const std::lock_guard lock(creation);
  Check(hsa_queue_create(gpu, size, type, nullptr, nullptr, UINT32_MAX, UINT32_MAX, &queue_));
}

Queue::~Queue() { Check(hsa_queue_destroy(queue_)); }

void Queue::Dispatch(const Launch& launch, hsa_signal_t completion) const {
  const hsa_kernel_dispatch_packet_t packet = PacketOf(launch, completion);
  Submit(HSA_PACKET_TYPE_KERNEL_DISPATCH, kDimensions, &packet, !launch.overlaps);
}

void Queue::DispatchBatch(const Launch& launch, uint32_t count) const {
  const hsa_kernel_dispatch_packet_t packet = PacketOf(launch, {});
  Submit(HSA_PACKET_TYPE_KERNEL_DISPATCH, kDimensions, &packet, !launch.overlaps, count);
}

void Queue::DispatchAndWait(const Launch& launch) const {
  const Signal done;
  Dispatch(launch, done);
  done.AwaitZero();
}

void Queue::Barrier(hsa_signal_t completion, hsa_signal_t dependency,
                    hsa_packet_type_t type) const {
  const hsa_barrier_and_packet_t packet = {.dep_signal = {dependency},
                                           .completion_signal = completion};
  Submit(type, /*setup=*/0, &packet, /*barrier_bit=*/true);
}

void Queue::Drain() const {
  const Signal done;
  Barrier(done);
  done.AwaitZero();
}

uint64_t Queue::ReserveBySwap() const {
  for (;;) {
    const uint64_t index = hsa_queue_load_write_index_relaxed(queue_);
    if (hsa_queue_cas_write_index_relaxed(queue_, index, index + 1) == index) return index;
  }
}

void Queue::AwaitRoom(uint64_t last_index) const {
  while (last_index - hsa_queue_load_read_index_scacquire(queue_) >= queue_->size) {
    std::this_thread::sleep_for(kFullQueuePause);
  }
}

void Queue::Fill(uint64_t index, const Launch& launch, hsa_signal_t completion) const {
  const hsa_kernel_dispatch_packet_t packet = PacketOf(launch, completion);
  Fill(index, FirstWord(HSA_PACKET_TYPE_KERNEL_DISPATCH, kDimensions, !launch.overlaps), &packet);
}

void Queue::Fill(uint64_t index, uint32_t first_word, const void* packet) const {
  std::byte* slot =
      static_cast<std::byte*>(queue_->base_address) + index % queue_->size * kPacketBytes;
  memcpy(slot + sizeof first_word, static_cast<const std::byte*>(packet) + sizeof first_word,
         kPacketBytes - sizeof first_word);
  std::atomic_ref(*reinterpret_cast<uint32_t*>(slot)).store(first_word, std::memory_order_release);
}

void Queue::Submit(hsa_packet_type_t type, uint16_t setup, const void* packet, bool barrier_bit,
                   uint32_t copies) const {
  const uint64_t first = hsa_queue_add_write_index_relaxed(queue_, copies);
  const uint64_t last = first + copies - 1;
  AwaitRoom(last);
  const uint32_t first_word = FirstWord(type, setup, barrier_bit);
  for (uint64_t index = first; index <= last; ++index) Fill(index, first_word, packet);
  hsa_signal_store_screlease(queue_->doorbell_signal, last);
}

}  // namespace rocprofd::test
