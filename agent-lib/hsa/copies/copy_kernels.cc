#include "agent-lib/hsa/copies/copy_kernels.h"

#include <bit>
#include <cstring>

#include "agent-lib/hsa/dispatch_table.h"

// Kernels have kept their names while their arguments changed. So each struct below is one
// version's arguments, and is believed only if they agree with each other or with the size of the
// launch.
namespace rocprofd::agent {
namespace {

// Memory that the runtime does not know is managed or pageable, and so begins on the host.
Transfers::End At(uint64_t address) { return {reinterpret_cast<const void*>(address), {}}; }

// The grid is the count, rounded up to whole workgroups.
bool Covers(const AqlPacket& dispatch, uint64_t work_items) {
  return work_items <= dispatch.grid_size_x &&
         dispatch.grid_size_x - work_items < dispatch.workgroup_size_x;
}

bool IsElementSize(uint64_t bytes) { return std::has_single_bit(bytes) && bytes <= 16; }

// From ROCm 6.
struct CopyBuffer {
  bool AddTo(Transfers& transfers, const AqlPacket&) const {
    if (!IsElementSize(element_bytes) || end != destination + bytes - remainder) return false;
    transfers.AddCopy(At(source), At(destination), bytes);
    return true;
  }

  uint64_t source, destination, bytes;
  uint32_t remainder, element_bytes;
  uint64_t end;
};

// Before ROCm 6, the last work-item copies the odd bytes, and each of the others four.
struct CopyBufferByWords {
  bool AddTo(Transfers& transfers, const AqlPacket& dispatch) const {
    if (work_items == 0 || remainder >= 4 || !Covers(dispatch, work_items)) return false;
    transfers.AddCopy(At(source), At(destination), (work_items - 1) * 4 + remainder);
    return true;
  }

  uint64_t source, destination, source_offset, destination_offset, work_items;
  uint32_t remainder;
};

struct CopyBufferAligned {
  bool AddTo(Transfers& transfers, const AqlPacket& dispatch) const {
    if (!IsElementSize(element_bytes) || !Covers(dispatch, elements)) return false;
    transfers.AddCopy(At(source), At(destination), elements * element_bytes);
    return true;
  }

  uint64_t source, destination, source_offset, destination_offset, elements;
  uint32_t element_bytes;
};

struct CopyRectangle {
  bool AddTo(Transfers& transfers, const AqlPacket& dispatch) const {
    if (!IsElementSize(element_bytes) || !Covers(dispatch, width)) return false;
    transfers.AddCopy(At(source), At(destination), width * height * depth * element_bytes);
    return true;
  }

  uint64_t source, destination, padding[2], source_pitches[4], destination_pitches[4];
  uint64_t width, height, depth, element_bytes;
};

// From ROCm 10. Each row of workgroups has a descriptor.
struct CopyBatch {
  struct Descriptor {
    uint64_t source, destination, elements;
    uint32_t element_bytes, remainder;
  };

  bool AddTo(Transfers& transfers, const AqlPacket& dispatch) const {
    if (workgroup_size != dispatch.workgroup_size_x || dispatch.workgroup_size_y != 1) return false;
    const std::span all(descriptors, dispatch.grid_size_y);
    if (!HostCanRead(std::as_bytes(all))) return false;
    for (const Descriptor copy : all) {
      if (!IsElementSize(copy.element_bytes)) return false;
      transfers.AddCopy(At(copy.source), At(copy.destination),
                        copy.elements * copy.element_bytes + copy.remainder);
    }
    return true;
  }

  static bool HostCanRead(std::span<const std::byte> bytes) {
    hsa_amd_pointer_info_t info{.size = sizeof info};
    NEXT(hsa_amd_pointer_info)(bytes.data(), &info, nullptr, nullptr, nullptr);
    const auto* base = static_cast<const std::byte*>(info.hostBaseAddress);
    return info.type == HSA_EXT_POINTER_TYPE_HSA && base != nullptr && base <= bytes.data() &&
           bytes.data() + bytes.size() <= base + info.sizeInBytes;
  }

  const Descriptor* descriptors;
  uint32_t workgroup_size;
};

// From ROCm 6.
struct Fill {
  bool AddTo(Transfers& transfers, const AqlPacket&) const {
    if (start == 0 || pattern == 0 || !IsElementSize(element_bytes) || end < start) return false;
    transfers.AddFill(At(start), end - start);
    return true;
  }

  uint64_t start, pattern;
  uint32_t pattern_elements, element_bytes;
  uint64_t end;
};

// The buffer comes in the one of four pointers that has the width of the pattern's elements.
struct TypedBuffer {
  bool AddFill(Transfers& transfers, uint64_t patterns) const {
    if (std::ranges::count(by_width, 0) != 3) return false;
    const auto* buffer = std::ranges::max_element(by_width);
    transfers.AddFill(At(*buffer), patterns * pattern_elements << (buffer - by_width));
    return true;
  }

  uint64_t by_width[4];
  uint64_t pattern;
  uint32_t pattern_elements;
  uint64_t offset;
};

// Before ROCm 6.
struct FillTyped {
  bool AddTo(Transfers& transfers, const AqlPacket& dispatch) const {
    return Covers(dispatch, patterns) && buffer.AddFill(transfers, patterns);
  }

  TypedBuffer buffer;
  uint64_t patterns;
};

struct Fill2D {
  bool AddTo(Transfers& transfers, const AqlPacket& dispatch) const {
    return Covers(dispatch, width) && buffer.AddFill(transfers, width * height);
  }

  TypedBuffer buffer;
  uint64_t width, height;
};

// The host wrote the arguments, so it can read them. They may lie in VRAM, so it does that once.
template <typename Arguments>
bool Read(const AqlPacket& dispatch, Transfers& transfers) {
  Arguments arguments;
  std::memcpy(&arguments, dispatch.kernarg_address, sizeof arguments);
  return arguments.AddTo(transfers, dispatch);
}

}  // namespace

bool ReadCopyKernel(CopyKernel kernel, const AqlPacket& dispatch, Transfers& transfers) {
  if (dispatch.kernarg_address == nullptr) return false;
  switch (kernel) {
    case CopyKernel::kBuffer:
      return Read<CopyBuffer>(dispatch, transfers) || Read<CopyBufferByWords>(dispatch, transfers);
    case CopyKernel::kBufferAligned:
      return Read<CopyBufferAligned>(dispatch, transfers);
    case CopyKernel::kRectangle:
      return Read<CopyRectangle>(dispatch, transfers);
    case CopyKernel::kBatch:
      return Read<CopyBatch>(dispatch, transfers);
    case CopyKernel::kFill:
      return Read<Fill>(dispatch, transfers) || Read<FillTyped>(dispatch, transfers);
    case CopyKernel::kFill2D:
      return Read<Fill2D>(dispatch, transfers);
    case CopyKernel::kNone:
    case CopyKernel::kUnknown:
      break;
  }
  return false;
}

}  // namespace rocprofd::agent
