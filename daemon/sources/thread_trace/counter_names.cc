#include "daemon/sources/thread_trace/counter_names.h"

#include <fmt/core.h>

#include "counters/catalog.h"

namespace rocprofd::daemon {

absl::StatusOr<uint32_t> FindSqCounter(std::string_view name, std::string_view architecture) {
  const absl::StatusOr<counters::Catalog> catalog = counters::Catalog::BuiltIn(architecture);
  if (!catalog.ok()) {
    return absl::InvalidArgumentError(
        fmt::format("counters have no names on {}; give {:.64} as its SQ event id, which ROCm's "
                    "counter_defs.yaml lists",
                    architecture, name));
  }
  ASSIGN_OR_RETURN(const v1::CounterDefinition counter, catalog->Find(name));
  if (counter.block() == "SQ" && counter.accumulation() == 0) return counter.event();
  return absl::InvalidArgumentError(
      fmt::format("thread trace takes only raw counters of SQ, such as SQ_WAVES, and {} is none",
                  counter.name()));
}

}  // namespace rocprofd::daemon
