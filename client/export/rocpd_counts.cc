#include "client/export/rocpd_counts.h"

#include <fmt/format.h>

#include "base/text.h"
#include "counters/blocks.h"

namespace rocprofd::exporters {
namespace {

using analysis::CountedPass;

// rocprofv3 has a row for each of a counter's values, without its place. One row with the sum gives
// its views the same, and is hundreds of times smaller.
std::string ExtraDataOf(const CountedPass& pass, uint32_t definition) {
  std::string json =
      fmt::format(R"({{"pass":{},"status":"{}")", pass.head.group, pass.StatusName());
  if (const v1::CounterDefinition& counter = pass.evaluator->DefinitionAt(definition);
      counters::IsRaw(counter)) {
    json += fmt::format(R"(,"instances":{},"engines":{},"values":[{:.0f}])",
                        counter.dimensions(1).extent(), counter.dimensions(2).extent(),
                        fmt::join(pass.values[definition], ","));
  }
  return json + "}";
}

}  // namespace

RocpdCounts::RocpdCounts(CaptureView& view, Database& database, RocpdSchema& schema,
                         RocpdCatalog& catalog)
    : view_(view),
      database_(database),
      catalog_(catalog),
      add_definition_(schema.Inserter(
          "info_pmc",
          "id nid pid agent_id target_arch event_code name symbol description component value_type "
          "block expression is_constant is_derived")),
      add_value_(schema.Inserter("pmc_event", "event_id pmc_id value extdata")),
      add_gpu_value_(schema.Inserter("gpu_counter", "gpu name value start end extdata")) {}

absl::Status RocpdCounts::OpenReader() {
  if (reader_) return absl::OkStatus();
  ASSIGN_OR_RETURN(reader_, analysis::CountReader::Open(view_));
  return absl::OkStatus();
}

uint64_t RocpdCounts::Definition(const CountedPass& pass, uint32_t definition,
                                 uint64_t process_id) {
  const auto [entry, is_new] =
      ids_.try_emplace({process_id, pass.head.gpu_id, pass.evaluator, definition}, ids_.size() + 1);
  if (!is_new) return entry->second;
  const v1::CounterDefinition& defined = pass.evaluator->DefinitionAt(definition);
  const bool is_raw = counters::IsRaw(defined);
  const std::string name = Printable(defined.name());
  database_.Run(add_definition_,
                {entry->second, catalog_.node_id(), process_id, catalog_.Agent(pass.head.gpu_id),
                 "GPU", is_raw ? std::optional<uint64_t>(defined.event()) : std::nullopt, name,
                 name, Printable(defined.description()), "rocm", "ABS", Printable(defined.block()),
                 Printable(defined.formula()),
                 uint64_t{pass.evaluator->InputsOf(definition).empty()}, uint64_t{!is_raw}});
  return entry->second;
}

// Values are bound as text, which SQLite converts because their columns are REAL.
absl::Status RocpdCounts::AddDispatches(const Process& process, uint64_t process_id,
                                        const EventIds& events) {
  RETURN_IF_ERROR(OpenReader());
  return reader_->ForEachDispatch(process, [&](const CountedPass& pass) {
    // The counts of a dispatch that has no times stay in the table, though no view joins them.
    const auto event = events.find(pass.head.dispatch_id);
    pass.ForEachValue([&](uint32_t definition, double value) {
      database_.Run(add_value_,
                    {event == events.end() ? std::nullopt : std::optional(event->second),
                     Definition(pass, definition, process_id), fmt::to_string(value),
                     ExtraDataOf(pass, definition)});
    });
    return database_.status();
  });
}

absl::Status RocpdCounts::AddGpus() {
  RETURN_IF_ERROR(OpenReader());
  return reader_->ForEachInterval([&](const CountedPass& pass) {
    pass.ForEachValue([&](uint32_t definition, double value) {
      database_.Run(add_gpu_value_, {view_.GpuOf(view_.no_process(), pass.head.gpu_id).index(),
                                     Printable(pass.evaluator->DefinitionAt(definition).name()),
                                     fmt::to_string(value), pass.Span().first_ns,
                                     pass.Span().last_ns, ExtraDataOf(pass, definition)});
    });
    return database_.status();
  });
}

}  // namespace rocprofd::exporters
