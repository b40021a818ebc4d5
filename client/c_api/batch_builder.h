// Gathers the records of several blocks into one batch for a callback. It lives on the stack of the
// thread that runs the callback.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "capture/block_decoder.h"
#include "rocprofd/rocprofd.h"

namespace rocprofd::c_api {

inline constexpr abi::KindSet kAllEventKinds = abi::KindBit(abi::kMaxEventKinds) - 1;

class BatchBuilder {
 public:
  BatchBuilder(rocprofd_batch_callback_t callback, void* user_data)
      : callback_(callback), user_data_(user_data) {}

  // Copies the records. Their catalog must last until they are delivered.
  void Add(const capture::Batch& block);

  // A megabyte of blocks can hold gigabytes of records, so a batch has to end somewhere.
  bool full() const;

  // Calls the callback if there are records, or if the totals have changed.
  void Deliver(uint64_t dropped, uint64_t evicted);

 private:
  const char* NameOf(const rocprofd_record_t& record, const capture::ProcessCatalog& catalog);

  const rocprofd_batch_callback_t callback_;
  void* const user_data_;
  capture::RecordList records_;
  std::vector<rocprofd_record_header_t> headers_;
  std::vector<const rocprofd_record_header_t*> pointers_;
  std::deque<std::string> texts_;
  uint64_t dropped_ = 0;
  uint64_t evicted_ = 0;
};

}  // namespace rocprofd::c_api
