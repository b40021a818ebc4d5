// The memory that one daemon gave us. Only the agent's thread maps and retires it. Another thread
// may be stopped in mid-record for any length of time, so a region is never deleted, and its header
// and the chunks that writers are in are never unmapped.
#pragma once

#include <cstdint>

#include "agent-lib/core/chunk_pool.h"
#include "rocprofd/abi/control.h"
#include "rocprofd/abi/shared_memory.h"

namespace rocprofd::agent {

// Whether `memfd` has `size` bytes and is sealed against shrinking, which would let the daemon kill
// us with SIGBUS.
bool IsSafeToMap(int memfd, size_t size);

// The writing end of one ring. It has no lock, so its owner must serialize the calls.
class RingWriter {
 public:
  RingWriter() = default;
  RingWriter(abi::RingHeader& header, char* data)
      : header_(&header), data_(data), head_(header.head) {}

  explicit operator bool() const { return header_ != nullptr; }

  // The most that can be written now.
  uint64_t room() const;
  // Copies a record and its data. Returns false if the ring is full.
  bool TryWrite(const rocprofd_record_t& record, const void* data);

 private:
  void CopyIn(uint64_t position, const void* bytes, size_t size);

  abi::RingHeader* header_ = nullptr;
  char* data_ = nullptr;
  uint64_t head_ = 0;
};

class SharedRegion {
 public:
  // Maps only the header. Returns null if the daemon's memory is not as it must be for us to write
  // it safely.
  static SharedRegion* Map(int memfd, const abi::Welcome& welcome);

  // Maps the rings and chunks, if that has not been done. Under a limit on address space it takes
  // fewer chunks, and returns false if it can have none.
  bool MapData(int memfd);

  abi::SharedHeader& header() { return header_; }
  ChunkPool& chunks() { return chunks_; }
  // Must be called after MapData().
  RingWriter OpenRing(uint32_t index);

  // Gives back the region's pages, and nearly all of its addresses. Must be called once, when no
  // daemon reads it any more and its rings are closed.
  void Retire();

 private:
  SharedRegion(abi::SharedHeader& header, const abi::Welcome& welcome)
      : header_(header), welcome_(welcome), chunks_(header) {}

  abi::SharedHeader& header_;
  const abi::Welcome welcome_;
  char* data_ = nullptr;
  size_t data_bytes_ = 0;
  ChunkPool chunks_;
};

}  // namespace rocprofd::agent
