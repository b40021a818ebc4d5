// Reads a .rocap file, in memory that grows with its names but not with its records. A file that
// was cut off is read up to its last whole block; damage anywhere else is an error. Whoever opens
// it owns it, and uses it on one thread at a time.
#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/unique_fd.h"
#include "capture/block_decoder.h"

namespace rocprofd::capture {

// Where a block of events lies, in its file and in time.
struct BlockPlace {
  uint64_t position;
  uint64_t process_key;  // kNoProcess if its records describe a GPU.
  TimeSpan span;
  uint32_t size;
  rocprofd_kind_t kind;
  uint32_t records;
};

class CaptureReader {
 public:
  // Reads everything but the events, so that the accessors below work before the first Read().
  static absl::StatusOr<std::unique_ptr<CaptureReader>> Open(const std::string& path);

  // Passes each batch of the `wanted` kinds to `visit`, until that fails. May be called again.
  absl::Status Read(abi::KindSet wanted, absl::FunctionRef<absl::Status(const Batch&)> visit);

  // Lists the blocks of the event kinds that this build knows, so that ReadEvents() can read them
  // in any order.
  absl::StatusOr<std::vector<BlockPlace>> IndexEvents();
  absl::Status ReadEvents(const BlockPlace& place, RecordList& records,
                          Details details = Details::kDecode);
  // Adds the GPUs that a block's records name to `gpu_ids`.
  absl::Status ReadGpuIds(const BlockPlace& place, std::set<uint64_t>& gpu_ids);

  // Passes each block of one type, or of any, to `visit` without decoding it.
  absl::Status ReadBlocks(std::optional<uint16_t> type,
                          absl::FunctionRef<absl::Status(const Block&)> visit);

  const v1::Node& node() const { return decoder_.start()->node(); }
  const std::map<uint64_t, ProcessCatalog>& processes() const { return decoder_.processes(); }
  const ProcessCatalog& no_process() const { return decoder_.no_process(); }

  // The session's account of itself, with whatever is wrong with this file added to its problems.
  const v1::Session& session() const { return session_; }

  // How many records of a kind the file holds.
  uint64_t record_count(rocprofd_kind_t kind) const { return record_counts_[kind]; }
  uint64_t event_count() const;

  // Where an interrupted fetch goes on: the file's size without any cut or final block, and the
  // offset to ask the daemon for.
  struct ResumePoint {
    uint64_t file_size = 0;
    uint64_t offset = 0;
  };
  ResumePoint resume_point() const { return resume_point_; }

 private:
  CaptureReader(std::string path, UniqueFd fd, uint64_t size)
      : path_(std::move(path)), fd_(std::move(fd)), size_(size) {}

  absl::Status ScanBlocks();
  absl::Status CheckOrder(const BlockHeader& header, uint64_t position);
  void CheckCompleteness();
  // Visits the header of each whole block, with its position in the file.
  absl::Status ForEachHeader(absl::FunctionRef<absl::Status(const BlockHeader&, uint64_t)> visit);
  // The block is valid until the next call.
  absl::StatusOr<Block> BlockAt(uint64_t position, size_t size);
  absl::StatusOr<std::optional<Batch>> DecodeAt(uint64_t position, const BlockHeader& header,
                                                abi::KindSet wanted);
  absl::Status Damaged(uint64_t position, const absl::Status& cause) const;

  const std::string path_;
  const UniqueFd fd_;
  const uint64_t size_;
  uint64_t whole_blocks_end_ = kFileHeaderBytes;
  std::string bytes_;
  BlockDecoder decoder_;
  ColumnDecoder columns_;
  v1::Session session_;
  uint64_t record_counts_[abi::kMaxKinds] = {};
  ResumePoint resume_point_;
  uint64_t next_offset_ = kFileHeaderBytes;
  bool skips_blocks_ = false;
};

}  // namespace rocprofd::capture
