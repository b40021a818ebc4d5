// Adds hardware counts to a rocpd file. Whoever writes its events owns it, on the same thread.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <tuple>

#include "client/analysis/counted_passes.h"
#include "client/export/rocpd_catalog.h"

namespace rocprofd::exporters {

class RocpdCounts {
 public:
  // The row in `rocpd_event` of each of a process's dispatches, by its id.
  using EventIds = absl::flat_hash_map<uint64_t, uint64_t>;

  RocpdCounts(CaptureView& view, Database& database, RocpdSchema& schema, RocpdCatalog& catalog);

  // Call it after the process's events have been added. `process_id` is the process's row in
  // `rocpd_info_process`.
  absl::Status AddDispatches(const Process& process, uint64_t process_id, const EventIds& events);
  absl::Status AddGpus();

 private:
  absl::Status OpenReader();
  uint64_t Definition(const analysis::CountedPass& pass, uint32_t definition, uint64_t process_id);

  CaptureView& view_;
  Database& database_;
  RocpdCatalog& catalog_;
  const Database::Statement add_definition_, add_value_, add_gpu_value_;
  std::optional<analysis::CountReader> reader_;
  // By process, GPU, plan and definition.
  std::map<std::tuple<uint64_t, uint32_t, const counters::Evaluator*, uint32_t>, uint64_t> ids_;
};

}  // namespace rocprofd::exporters
