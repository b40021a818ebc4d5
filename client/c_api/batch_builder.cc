#include "client/c_api/batch_builder.h"

#include "base/units.h"

namespace rocprofd::c_api {
namespace {

constexpr size_t kFullBatchBytes = 8 * kMB;

}  // namespace

void BatchBuilder::Add(const capture::Batch& block) {
  for (const rocprofd_record_t& record : block.records) {
    records_.Append(record);
    headers_.push_back({.size = sizeof(rocprofd_record_header_t),
                        .kind = record.kind,
                        .pid = block.catalog.process().pid(),
                        .name = NameOf(record, block.catalog)});
  }
}

bool BatchBuilder::full() const { return records_.bytes() >= kFullBatchBytes; }

void BatchBuilder::Deliver(uint64_t dropped, uint64_t evicted) {
  if (records_.empty() && dropped == dropped_ && evicted == evicted_) return;
  dropped_ = dropped;
  evicted_ = evicted;

  // Only now have the records and their headers stopped moving.
  auto record = records_.begin();
  for (rocprofd_record_header_t& header : headers_) {
    header.record = &*record++;
    pointers_.push_back(&header);
  }
  const rocprofd_batch_t batch{.size = sizeof batch,
                               .headers = pointers_.data(),
                               .count = pointers_.size(),
                               .dropped = dropped,
                               .evicted = evicted};
  callback_(&batch, user_data_);

  records_.Clear();
  headers_.clear();
  pointers_.clear();
  texts_.clear();
}

const char* BatchBuilder::NameOf(const rocprofd_record_t& record,
                                 const capture::ProcessCatalog& catalog) {
  // A name is either the end of the record's data, or a whole string that ends in a NUL.
  const std::string_view name = catalog.NameOf(record);
  const bool is_data =
      name.data() + name.size() == rocprofd_record_data(&record) + record.data_size;
  return is_data ? texts_.emplace_back(name).c_str() : name.data();
}

}  // namespace rocprofd::c_api
