// The agent's own operator new. Calling malloc() on our thread would make glibc reserve an arena of
// 64 MB for it, and would put our memory in the application's leak reports and heap profiles.
//
// Blocks are powers of two, kept on a list for each size. Large ones are mappings of their own.

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <new>
#include <utility>

#include "agent-lib/core/process_state.h"

namespace rocprofd::agent {
namespace {

constexpr size_t kMaxBlockBytes = size_t{1} << (std::size(HeapState().free_blocks) - 1);
constexpr size_t kSlabBytes = 8 * kMaxBlockBytes;

// Lies just before the memory that the caller gets.
struct Prefix {
  char* block;
  size_t block_bytes;
};

char* MapPages(size_t bytes) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  return static_cast<char*>(pages);
}

char* TakeBlock(size_t bytes) {
  HeapState& heap = g_process.heap;
  const std::lock_guard lock(heap.mutex);
  if (void*& first = heap.free_blocks[std::countr_zero(bytes)]) {
    return static_cast<char*>(std::exchange(first, *static_cast<void**>(first)));
  }
  if (heap.unused_bytes < bytes) {
    heap.unused = MapPages(kSlabBytes);
    heap.unused_bytes = kSlabBytes;
  }
  heap.unused_bytes -= bytes;
  return std::exchange(heap.unused, heap.unused + bytes);
}

void* Allocate(size_t bytes, size_t alignment) {
  alignment = std::max(alignment, sizeof(Prefix));
  if (bytes > PTRDIFF_MAX) throw std::bad_alloc();
  const size_t needed = bytes + alignment;
  const Prefix prefix = needed > kMaxBlockBytes
                            ? Prefix{MapPages(needed), needed}
                            : Prefix{TakeBlock(std::bit_ceil(needed)), std::bit_ceil(needed)};
  char* memory = prefix.block + alignment - reinterpret_cast<uintptr_t>(prefix.block) % alignment;
  reinterpret_cast<Prefix*>(memory)[-1] = prefix;
  return memory;
}

void Free(void* memory) {
  if (memory == nullptr) return;
  const Prefix prefix = static_cast<Prefix*>(memory)[-1];
  if (prefix.block_bytes > kMaxBlockBytes) {
    munmap(prefix.block, prefix.block_bytes);
    return;
  }
  HeapState& heap = g_process.heap;
  const std::lock_guard lock(heap.mutex);
  void*& first = heap.free_blocks[std::countr_zero(prefix.block_bytes)];
  *reinterpret_cast<void**>(prefix.block) = std::exchange(first, prefix.block);
}

}  // namespace
}  // namespace rocprofd::agent

// The other forms of new and delete call the ones below. None is exported.
void* operator new(size_t bytes) { return rocprofd::agent::Allocate(bytes, 1); }
void* operator new(size_t bytes, std::align_val_t alignment) {
  return rocprofd::agent::Allocate(bytes, static_cast<size_t>(alignment));
}
void operator delete(void* memory) noexcept { rocprofd::agent::Free(memory); }
void operator delete(void* memory, size_t) noexcept { rocprofd::agent::Free(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { rocprofd::agent::Free(memory); }
