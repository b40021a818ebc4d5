#include "inspect/queue_finder.h"

#include <hsa/amd_hsa_queue.h>
#include <hsa/amd_hsa_signal.h>

#include <algorithm>
#include <bit>
#include <map>

namespace rocprofd::inspect {
namespace {

constexpr uint64_t kMaxSearchNs = abi::kNsPerSecond;
constexpr uint64_t kPagesPerStep = 256;
// A larger mapping of a render node may be VRAM, which is slow to read and may not answer.
constexpr uint64_t kMaxRenderNodeBytes = 2 * kPageBytes;
// Every descriptor holds the offset of its own read index, for the GPU's firmware.
constexpr size_t kMarkOffset = offsetof(amd_queue_t, read_dispatch_id_field_base_byte_offset);
constexpr uint32_t kMark = offsetof(amd_queue_t, read_dispatch_id);

// A doorbell is mapped from /dev/kfd, at an offset that has its GPU's id.
uint32_t GpuOfDoorbell(const Target& target, uint64_t address) {
  constexpr unsigned kGpuShift = 46;
  const Mapping* mapping = target.MappingAt(address);
  return mapping != nullptr && mapping->path == "/dev/kfd" ? mapping->offset >> kGpuShift & 0xffff
                                                           : 0;
}

// The runtime has each descriptor in a small allocation of its own, so those come first.
std::vector<const Mapping*> MappingsToSearch(const Target& target) {
  std::vector<const Mapping*> mappings;
  for (const Mapping& mapping : target.mappings()) {
    const bool may_have_one = mapping.is_render_node()
                                  ? mapping.size() <= kMaxRenderNodeBytes
                                  : mapping.path.empty() || mapping.path.starts_with("[anon") ||
                                        mapping.path.starts_with("/memfd:") ||
                                        mapping.path.starts_with("/dev/zero");
    if (may_have_one && mapping.is_writable) mappings.push_back(&mapping);
  }
  std::ranges::stable_sort(mappings, {}, &Mapping::size);
  return mappings;
}

class Finder {
 public:
  Finder(Target& target, size_t count)
      : target_(target), count_(std::min(count, abi::kMaxWatchedQueues)) {}

  // An intercept queue has a descriptor too, but its doorbell is an ordinary signal.
  void Try(uint64_t address) {
    amd_queue_t queue;
    amd_signal_t doorbell;
    if (found_.size() >= abi::kMaxWatchedQueues || !target_.Read(address, queue) ||
        queue.read_dispatch_id_field_base_byte_offset != kMark ||
        !std::has_single_bit(queue.hsa_queue.size) ||
        !target_.Read(queue.hsa_queue.doorbell_signal.handle, doorbell) ||
        doorbell.kind >= AMD_SIGNAL_KIND_INVALID || doorbell.reserved2 != address) {
      return;
    }
    found_[address] = abi::QueueView{.gpu_id = GpuOfDoorbell(target_, doorbell.value),
                                     .queue_id = static_cast<uint32_t>(queue.hsa_queue.id),
                                     .descriptor = address};
  }

  void Search(const Mapping& mapping) {
    const uint64_t pages = mapping.size() / kPageBytes;
    for (uint64_t first = 0; first < pages && !IsDone(); first += kPagesPerStep) {
      const uint64_t start = mapping.start + first * kPageBytes;
      const size_t count = std::min(kPagesPerStep, pages - first);
      // The kernel does not say which of a driver's pages are there.
      const std::vector<bool> resident = mapping.is_render_node()
                                             ? std::vector<bool>(count, true)
                                             : target_.ResidentPages(start, count);
      for (size_t page = 0; page < count; ++page) {
        if (resident[page]) SearchPage(start + page * kPageBytes);
      }
    }
  }

  std::vector<abi::QueueView> Found() const {
    std::vector<abi::QueueView> queues;
    queues.reserve(found_.size());
    for (const auto& [address, queue] : found_) queues.push_back(queue);
    return queues;
  }

 private:
  bool IsDone() const { return found_.size() >= count_ || abi::BoottimeNs() >= deadline_ns_; }

  void SearchPage(uint64_t address) {
    uint32_t words[kPageBytes / sizeof(uint32_t)];
    if (!target_.Read(address, words)) return;
    for (size_t at = kMarkOffset % AMD_QUEUE_ALIGN_BYTES; at < kPageBytes;
         at += AMD_QUEUE_ALIGN_BYTES) {
      if (words[at / sizeof(uint32_t)] == kMark) Try(address + at - kMarkOffset);
    }
  }

  Target& target_;
  const size_t count_;
  const uint64_t deadline_ns_ = abi::BoottimeNs() + kMaxSearchNs;
  std::map<uint64_t, abi::QueueView> found_;
};

}  // namespace

std::vector<abi::QueueView> FindQueues(Target& target, size_t count,
                                       std::span<const uint64_t> hints) {
  Finder finder(target, count);
  for (const uint64_t address : hints) finder.Try(address);
  for (const Mapping* mapping : MappingsToSearch(target)) finder.Search(*mapping);
  return finder.Found();
}

}  // namespace rocprofd::inspect
