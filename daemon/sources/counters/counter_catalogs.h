// The counters and metrics that this node's GPUs have: our own definitions, and ROCm's where those
// are installed. main() owns it. Any thread but the event loop's may call it, and the first call
// for an architecture reads ROCm's file.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "counters/catalog.h"
#include "daemon/config/options.h"
#include "rocprofd/abi/counting.h"
#include "rocprofd/v1/node.pb.h"

namespace rocprofd::daemon {

// How one GPU counts: what the values mean, and what the hardware is told.
struct CountingPlan {
  v1::CounterPlan plan;  // Its gpu_ids are empty.
  abi::CounterSettings settings;
};

class CounterCatalogs {
 public:
  explicit CounterCatalogs(const CounterOptions& options) : file_(options.definitions_file) {}

  absl::StatusOr<std::shared_ptr<const CountingPlan>> Plan(const v1::Gpu& gpu,
                                                           const v1::Counting& counting);
  absl::StatusOr<v1::ListCountersResponse> List(const v1::ListCountersRequest& request,
                                                const v1::Node& node);

 private:
  struct Loaded {
    absl::StatusOr<counters::Catalog> catalog;
    std::string file;
    absl::Status file_error;
  };

  const Loaded& Of(const std::string& architecture);

  const std::string file_;
  std::mutex mutex_;
  std::map<std::string, Loaded> by_architecture_;
};

// Adds a GPU to the account's plan that equals `plan`, or else adds that.
void AddToAccount(const v1::CounterPlan& plan, uint32_t gpu_id, v1::CountingAccount& account);

}  // namespace rocprofd::daemon
