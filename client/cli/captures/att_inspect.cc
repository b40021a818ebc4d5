#include "client/cli/captures/att_inspect.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <iterator>

#include "base/text.h"
#include "client/cli/captures/report_text.h"
#include "client/cli/json.h"
#include "client/cli/output.h"

namespace rocprofd::cli {
namespace {

using thread_trace::Format;
using thread_trace::InspectedStream;

Json TokensJson(const std::array<uint64_t, thread_trace::kTokenTypes>& tokens) {
  Json list = Json::array();
  for (size_t type = 0; type < tokens.size(); ++type) {
    if (tokens[type] == 0) continue;
    list.push_back(
        {{"type", type}, {"name", thread_trace::kTokenNames[type]}, {"count", tokens[type]}});
  }
  return list;
}

Json StreamJson(const InspectedStream& stream) {
  const thread_trace::StreamSummary& summary = stream.summary;
  Json json = {{"name", ValidUtf8(stream.name)}};
  if (const auto& origin = stream.origin) {
    json.update({{"pid", origin->pid},
                 {"gpu", origin->gpu_index},
                 {"shader_engine", origin->shader_engine},
                 {"dispatch_id", std::to_string(origin->dispatch_id)},
                 {"kernel", ValidUtf8(origin->kernel)}});
  }
  Json counters = Json::array();
  for (const auto& [name, samples] : stream.Counters()) {
    counters.push_back({{"name", name},
                        {"samples", samples.count()},
                        {"total", samples.total()},
                        {"max", samples.max()}});
  }
  const analysis::Distribution& lifetimes = summary.wave_lifetimes;
  json.update({{"format", summary.format == Format::kGfx9   ? "gfx9"
                          : summary.format == Format::kRdna ? "rdna"
                                                            : "unknown"},
               {"status", stream.Status()},
               {"problem", stream.Problem()},
               {"bytes", summary.bytes},
               {"cut_offset", summary.cut_offset ? Json(*summary.cut_offset) : Json()},
               {"tokens", TokensJson(summary.tokens)},
               {"waves_started", summary.waves_started()},
               {"waves_ended", summary.waves_ended()},
               {"lost_packets", summary.lost_packets},
               {"wave_lifetime_cycles",
                {{"min", lifetimes.moments().min()},
                 {"mean", lifetimes.moments().mean()},
                 {"p50", lifetimes.Percentile(50)},
                 {"p99", lifetimes.Percentile(99)},
                 {"max", lifetimes.moments().max()}}},
               {"occupancy",
                {{"first_cycle", summary.occupancy.first_cycle()},
                 {"bin_cycles", summary.occupancy.bin_cycles()},
                 {"peak_waves", summary.occupancy.peak()},
                 {"mean_waves", summary.occupancy.Means()}}},
               {"counters", counters}});
  return json;
}

}  // namespace

Json InspectionJson(const thread_trace::Inspection& inspection) {
  const thread_trace::TokenCounts all = thread_trace::TokensOfAll(inspection);
  return {{"tokens", TokensJson(all.tokens)},
          {"waves_started", all.waves_started()},
          {"waves_ended", all.waves_ended()},
          {"lost_packets", all.lost_packets},
          {"streams", ListOf(inspection, StreamJson)}};
}

Outcome RunAttInspect(const std::vector<std::string>& paths, const Globals& globals) {
  thread_trace::Inspection all;
  for (const std::string& path : paths) {
    ASSIGN_OR_RETURN(thread_trace::Inspection one, thread_trace::InspectPath(path));
    std::ranges::move(one, std::back_inserter(all));
  }
  if (std::ranges::all_of(all, [](auto& stream) { return stream.Status() == "unreadable"; })) {
    return absl::UnimplementedError(all.front().name + " " + all.front().Problem());
  }
  if (globals.json) {
    fmt::print("{}", Dump(InspectionJson(all)));
  } else {
    PrintInspectionText(all, /*top=*/0);
  }
  const auto flawed = std::ranges::count_if(all, [](auto& one) { return one.Status() != "whole"; });
  if (flawed == 0) return kExitDone;
  Say(fmt::format("{} of {} could not be read whole", flawed, Counted(all.size(), "stream")));
  return kExitIncomplete;
}

}  // namespace rocprofd::cli
