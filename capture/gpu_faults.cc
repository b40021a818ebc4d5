#include "capture/gpu_faults.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <vector>

#include "base/units.h"
#include "rocprofd/abi/gpu_fault.h"

namespace rocprofd::capture {
namespace {

using Fault = v1::GpuFault;

// Nothing is ever mapped so low, and a null pointer with an index lands here.
constexpr uint64_t kNullRegionBytes = 16 * kMB;

struct Meaning {
  uint32_t code;
  std::string_view words;
};
constexpr Meaning kMemoryReasons[] = {
    {1 << 0, "page not present"},    {1 << 1, "write to a read-only page"},
    {1 << 2, "page not executable"}, {1 << 3, "page only for the host"},
    {1 << 4, "ECC error in VRAM"},   {1 << 5, "the address is imprecise"},
    {1 << 6, "ECC error in SRAM"},   {1U << 31, "GPU hang"}};
constexpr Meaning kResetCauses[] = {{1 << 0, "GPU hang"}, {1 << 1, "ECC error"}};
constexpr Meaning kMemoryErrors[] = {{1 << 0, "the memory is still in use"}};
// The codes are the values of hsa_status_t with which the runtime reports a queue's errors.
constexpr Meaning kQueueErrors[] = {{41, "address outside every aperture"},
                                    {42, "illegal instruction"},
                                    {43, "memory fault"},
                                    {45, "too many registers"},
                                    {0x1001, "invalid workgroup size"},
                                    {0x1003, "too much LDS"},
                                    {0x1008, "no room for scratch memory"},
                                    {0x1009, "invalid packet"},
                                    {0x100d, "invalid dimensions"},
                                    {0x100f, "too many registers"},
                                    {0x1010, "invalid code"},
                                    {0x1016, "trap, as from a failed assertion"}};

std::string NamesOfBits(std::span<const Meaning> meanings, uint32_t mask) {
  std::vector<std::string_view> names;
  for (const Meaning& meaning : meanings) {
    if (mask & meaning.code) names.push_back(meaning.words);
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

template <typename Message>
std::string GpuOf(const Message& message) {
  return message.has_gpu_index() ? fmt::format("GPU {}", message.gpu_index())
                                 : fmt::format("the GPU with id {}", message.gpu_id());
}

std::string InWords(const Fault::Allocation& allocation) {
  const std::string where = !allocation.has_gpu_id()   ? "mapped memory"
                            : allocation.gpu_id() == 0 ? "host memory"
                                                       : GpuOf(allocation) + "'s memory";
  return fmt::format("{} of {} at {:#x}", FormatSize(allocation.bytes()), where,
                     allocation.address());
}

std::string PlaceIn(const Fault::Allocation& allocation, uint64_t address) {
  return address <= allocation.address()
             ? "at the start of " + InWords(allocation)
             : FormatSize(address - allocation.address()) + " into " + InWords(allocation);
}

std::string PlaceOfAddress(const Fault& fault) {
  const uint64_t address = fault.address();
  std::string text;
  if (fault.has_freed()) {
    text =
        fmt::format(". That is {}, which had been freed {} earlier",
                    PlaceIn(fault.freed(), address), FormatDuration(fault.freed().freed_ago_ns()));
  } else if (address < kNullRegionBytes) {
    return ". That is a null pointer, or an offset from one";
  }
  if (!fault.has_nearest()) return text;
  const Fault::Allocation& nearest = fault.nearest();
  const uint64_t end = nearest.address() + nearest.bytes();
  const bool is_below = end <= address;
  if (!is_below && nearest.address() < address + abi::kFaultPageBytes) {
    return fmt::format(". That is {}, which was still allocated", PlaceIn(nearest, address));
  }
  const uint64_t distance = is_below ? address - end : nearest.address() - address;
  if (is_below && distance < abi::kFaultPageBytes) {
    return fmt::format("{}. {} just past the end of {}, which was still allocated", text,
                       text.empty() ? "That is" : "It is also", InWords(nearest));
  }
  if (!text.empty()) return text;
  return fmt::format(". No allocation has that address; the nearest, {}, {} {} {} it",
                     InWords(nearest), is_below ? "ends" : "begins", FormatSize(distance),
                     is_below ? "before" : "after");
}

std::string KernelsInFlight(const Fault& fault) {
  if (fault.type() == Fault::TYPE_MEMORY_ERROR) return "";
  if (fault.kernels().empty()) {
    return fault.was_traced() ? ". No kernel was in flight there"
                              : ". Its kernels were not being traced, and its queues showed none";
  }
  std::vector<std::string> kernels;
  for (const Fault::Kernel& kernel : fault.kernels()) {
    kernels.push_back(
        fmt::format("{} ({}queue {})", kernel.name().empty() ? "unnamed" : kernel.name(),
                    fault.was_traced() ? fmt::format("dispatch {}, ", kernel.dispatch_id()) : "",
                    kernel.queue_id()));
  }
  if (!fault.was_traced())
    return fmt::format(". Going by its queues, the kernel was {}", fmt::join(kernels, " or "));
  return fmt::format(". The kernel{} {}",
                     kernels.size() == 1 ? " in flight was" : "s in flight were",
                     fmt::join(kernels, " and "));
}

}  // namespace

std::string_view GpuFaultName(const Fault& fault) {
  switch (fault.type()) {
    case Fault::TYPE_MEMORY_FAULT:
      return "GPU memory fault";
    case Fault::TYPE_QUEUE_ERROR:
      return "GPU queue error";
    case Fault::TYPE_HARDWARE_EXCEPTION:
      return "GPU reset";
    case Fault::TYPE_MEMORY_ERROR:
      return "GPU memory error";
    default:
      return "GPU fault";
  }
}

std::string GpuFaultReason(Fault::Type type, uint32_t code) {
  if (type == Fault::TYPE_MEMORY_FAULT) return NamesOfBits(kMemoryReasons, code);
  if (type == Fault::TYPE_HARDWARE_EXCEPTION) return NamesOfBits(kResetCauses, code);
  if (type == Fault::TYPE_MEMORY_ERROR) return NamesOfBits(kMemoryErrors, code);
  const Meaning* known = std::ranges::find(kQueueErrors, code, &Meaning::code);
  return known != std::end(kQueueErrors) ? std::string(known->words)
                                         : fmt::format("HSA status {:#x}", code);
}

std::string DescribeGpuFault(const Fault& fault) {
  std::string text = fmt::format("had a {}", GpuFaultName(fault));
  if (fault.gpu_id() != 0) text += " on " + GpuOf(fault);
  if (fault.has_address()) text += fmt::format(" at address {:#x}", fault.address());
  if (!fault.reason().empty()) text += " (" + fault.reason() + ")";
  if (fault.has_address()) text += PlaceOfAddress(fault);
  return text + KernelsInFlight(fault);
}

void Anonymize(Fault& fault) {
  fault.clear_address();
  fault.clear_nearest();
  fault.clear_freed();
  for (Fault::Kernel& kernel : *fault.mutable_kernels()) kernel.clear_name();
}

}  // namespace rocprofd::capture
