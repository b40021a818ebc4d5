#include "client/thread_trace/inspection_tables.h"

#include <fmt/core.h>

#include <cmath>
#include <filesystem>
#include <map>

#include "base/text.h"
#include "base/units.h"

namespace rocprofd::thread_trace {
namespace {

using analysis::Section;
using std::to_string;

constexpr size_t kKernelNameWidth = 32;

std::string Sketch(const Occupancy& occupancy) {
  constexpr std::string_view kLevels = "_.:-=+*#";
  std::string sketch;
  for (const double waves : occupancy.Means()) {
    const size_t level = std::ceil(analysis::Share(waves, occupancy.peak()) * (kLevels.size() - 1));
    sketch += kLevels[std::min(level, kLevels.size() - 1)];
  }
  return sketch;
}

Section Streams(const Inspection& inspection, size_t max_rows) {
  Section section{.title = "Thread trace",
                  .headings = {"Stream", "Status", ">Size", ">Tokens", ">Started", ">Ended",
                               ">Median life", ">Longest", ">Peak", "Occupancy"}};
  std::vector<std::string> problems;
  for (const InspectedStream& stream : inspection) {
    const StreamSummary& summary = stream.summary;
    if (std::string problem = stream.Problem(); !problem.empty()) {
      problems.push_back(fmt::format("{} {}.", TitleOf(stream), problem));
    }
    if (max_rows != 0 && section.rows.size() == max_rows) continue;
    section.rows.push_back({TitleOf(stream), std::string(stream.Status()),
                            FormatSize(summary.bytes), to_string(summary.token_count()),
                            to_string(summary.waves_started()), to_string(summary.waves_ended()),
                            to_string(summary.wave_lifetimes.Percentile(50)),
                            to_string(summary.wave_lifetimes.moments().max()),
                            to_string(summary.occupancy.peak()), Sketch(summary.occupancy)});
  }
  if (section.rows.size() < inspection.size()) {
    section.notes.push_back(analysis::AndMore(inspection.size() - max_rows));
  }
  const TokenCounts all = TokensOfAll(inspection);
  section.notes.push_back(
      fmt::format("{}: {} started and {} ended, with {}. Lifetimes are in shader cycles.",
                  Counted(inspection.size(), "stream"), Counted(all.waves_started(), "wave"),
                  all.waves_ended(), Counted(all.lost_packets, "lost packet")));
  section.notes.insert(section.notes.end(), problems.begin(), problems.end());
  return section;
}

Section Tokens(const Inspection& inspection) {
  Section section{.title = "Thread-trace tokens", .headings = {">Type", "Name", ">Count"}};
  const auto tokens = TokensOfAll(inspection).tokens;
  for (size_t type = 0; type < kTokenTypes; ++type) {
    if (tokens[type] == 0) continue;
    section.rows.push_back(
        {to_string(type), std::string(kTokenNames[type]), to_string(tokens[type])});
  }
  return section;
}

Section Counters(const Inspection& inspection) {
  std::map<std::string, analysis::Moments> all;
  for (const InspectedStream& stream : inspection) {
    for (const auto& [name, samples] : stream.Counters()) all[name].Merge(samples);
  }
  Section section{.title = "Thread-trace counters",
                  .headings = {"Counter", ">Samples", ">Total", ">Mean", ">Max"}};
  for (const auto& [name, samples] : all) {
    section.rows.push_back({name, to_string(samples.count()), to_string(samples.total()),
                            fmt::format("{:.1f}", samples.mean()), to_string(samples.max())});
  }
  return section;
}

}  // namespace

std::string TitleOf(const InspectedStream& stream) {
  if (!stream.origin) return std::filesystem::path(stream.name).filename();
  const InspectedStream::Origin& origin = *stream.origin;
  return fmt::format("pid {} GPU {} SE {} {}", origin.pid, origin.gpu_index, origin.shader_engine,
                     origin.dispatch_id == 0
                         ? "(device)"
                         : fmt::format("#{} {}", origin.dispatch_id,
                                       analysis::ShortName(origin.kernel, kKernelNameWidth)));
}

std::vector<Section> Describe(const Inspection& inspection, size_t max_rows) {
  if (inspection.empty()) return {};
  return {Streams(inspection, max_rows), Tokens(inspection), Counters(inspection)};
}

}  // namespace rocprofd::thread_trace
