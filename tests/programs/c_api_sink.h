// The user data of a batch callback, which keeps what that is given as JSON.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <nlohmann/json.hpp>

#include "rocprofd/rocprofd.h"

namespace rocprofd::test {

using Json = nlohmann::json;

class Sink {
 public:
  static void Take(const rocprofd_batch_t* batch, void* sink) {
    static_cast<Sink*>(sink)->Add(*batch);
  }

  void set_counts_only(bool counts_only) { counts_only_ = counts_only; }

  Json batches() {
    const std::lock_guard lock(mutex_);
    return batches_;
  }

  void Hold(bool held) {
    const std::lock_guard lock(mutex_);
    held_ = held;
    released_.notify_all();
  }

  // Its result is kept with each batch.
  void SetAction(std::function<Json()> action) {
    const std::lock_guard lock(mutex_);
    action_ = std::move(action);
  }

 private:
  static void AddArgument(const rocprofd_argument_t* argument, void* arguments) {
    static_cast<Json*>(arguments)->push_back({{"name", argument->name},
                                              {"type", argument->type},
                                              {"value", argument->value},
                                              {"raw", argument->raw}});
  }

  static Json Describe(const rocprofd_record_header_t& header) {
    const rocprofd_record_t& record = *header.record;
    Json described = {{"kind", header.kind},       {"pid", header.pid},
                      {"name", header.name},       {"start_ns", record.start_ns},
                      {"end_ns", record.end_ns},   {"operation", record.operation},
                      {"arguments", Json::array()}};
    rocprofd_record_for_each_argument(&record, AddArgument, &described["arguments"]);
    if (header.kind == ROCPROFD_KIND_KERNEL_DISPATCH) {
      described["gpu_id"] = reinterpret_cast<const rocprofd_dispatch_t&>(record).gpu_id;
    }
    return described;
  }

  void Add(const rocprofd_batch_t& batch) {
    Json added = {{"count", batch.count}, {"dropped", batch.dropped}, {"evicted", batch.evicted}};
    Json& records = added["records"] = Json::array();
    for (size_t i = 0; i < batch.count && !counts_only_; ++i) {
      records.push_back(Describe(*batch.headers[i]));
    }
    std::unique_lock lock(mutex_);
    if (action_) added["nested"] = action_();
    batches_.push_back(std::move(added));
    released_.wait(lock, [&] { return !held_; });
  }

  bool counts_only_ = false;
  std::mutex mutex_;
  std::condition_variable released_;
  bool held_ = false;
  std::function<Json()> action_;
  Json batches_ = Json::array();
};

}  // namespace rocprofd::test
