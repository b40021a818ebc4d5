#include "client/export/viewer_folder.h"

#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>
#include <span>

#include "base/files.h"
#include "base/text.h"
#include "client/export/csv_file.h"

namespace rocprofd::exporters {
namespace {

namespace decoder = thread_trace::decoder;

constexpr char kViewerVersion[] = "3.0.0";

// Makes a JSON array, whose items `append` writes.
template <typename Items, typename Append>
std::string JsonArray(const Items& items, Append append) {
  std::string text = "[";
  for (const auto& item : items) {
    if (text.size() > 1) text += ',';
    append(std::back_inserter(text), item);
  }
  return text += ']';
}

// Lists an instruction's frames, each of whose lines the viewer links to it.
std::string ChainOf(const analysis::Location& location) {
  std::string chain;
  for (const analysis::Frame& frame : location.frames)
    chain += fmt::format("{}{}:{}", chain.empty() ? "" : " -> ", frame.file, frame.line);
  return chain;
}

}  // namespace

absl::StatusOr<std::unique_ptr<ViewerFolder>> ViewerFolder::Make(const std::string& directory,
                                                                 const std::string& name,
                                                                 analysis::Symbolizer& symbolizer) {
  std::unique_ptr<ViewerFolder> folder(new ViewerFolder(directory, name, symbolizer));
  std::error_code error;
  std::filesystem::create_directory(folder->PathOf(""), error);
  if (error) return absl::ErrnoToStatus(error.value(), "cannot create " + folder->PathOf(""));
  return folder;
}

std::string ViewerFolder::PathOf(std::string_view file) const {
  return fmt::format("{}/{}/{}", directory_, name_, file);
}

absl::Status ViewerFolder::Write(std::string_view file, std::string_view text) const {
  OutputFile output(PathOf(file));
  output.Append(text);
  return output.Close();
}

// A function is listed whole when a wave first enters it.
size_t ViewerFolder::RowOf(const analysis::Location& location, uint64_t code_object_id) {
  if (const auto known = row_numbers_.find(&location); known != row_numbers_.end())
    return known->second;
  auto add = [&](const analysis::Location* each) {
    if (row_numbers_.contains(each)) return;
    if (each->offset == 0) rows_.push_back({each, code_object_id, /*is_heading=*/true});
    row_numbers_[each] = rows_.size();
    rows_.push_back({each, code_object_id, /*is_heading=*/false});
  };
  for (const analysis::Location* each : symbolizer_.InstructionsOf(*location.function)) add(each);
  add(&location);
  return row_numbers_[&location];
}

absl::Status ViewerFolder::AddWave(thread_trace::DecodedStream& stream, const decoder::Wave& wave) {
  if (wave.instruction_count == 0) return absl::OkStatus();
  stream.AddCosts(wave, costs_);
  const uint32_t engine = stream.first().shader_engine;
  std::vector<WaveFile>& in_slot = waves_[{engine, wave.simd, wave.slot}];
  const size_t id = in_slot.size();
  in_slot.push_back({fmt::format("se{}_sm{}_sl{}_wv{}.json", engine, wave.simd, wave.slot, id),
                     wave.begin, wave.end});

  uint64_t placed = 0;
  const std::string instructions = JsonArray(
      std::span(wave.instructions, wave.instruction_count),
      [&](auto out, const decoder::Instruction& each) {
        const analysis::Location* location = stream.Find(each.pc);
        placed += location != nullptr;
        fmt::format_to(
            out, "[{},{},{},{},{}]", each.time, uint32_t{each.category}, uint32_t{each.stall},
            each.duration,
            location ? static_cast<int64_t>(RowOf(*location, each.pc.code_object_id)) : -1);
      });
  const std::string states = JsonArray(std::span(wave.states, wave.state_count),
                                       [](auto out, const decoder::WaveState& each) {
                                         fmt::format_to(out, "[{},{}]", each.type, each.duration);
                                       });
  return Write(
      in_slot.back().name,
      fmt::format(R"({{"name":"SE{}","duration":{},"num_insts":{},"num_stitched":{},"wave":{{)"
                  R"("cu":{},"simd":{},"slot":{},"id":{},"begin":{},"end":{},"waitcnt":[],)"
                  R"("timeline":{},"instructions":{}}}}})",
                  engine, wave.end - wave.begin, wave.instruction_count, placed, wave.cu, wave.simd,
                  wave.slot, id, wave.begin, wave.end, states, instructions));
}

size_t ViewerFolder::KernelNumberOf(thread_trace::DecodedStream& stream, decoder::Pc entry) {
  const auto [known, is_new] =
      kernel_numbers_.try_emplace({entry.code_object_id, entry.address}, kernel_names_.size());
  if (is_new) {
    const analysis::Location* location = stream.Find(entry);
    kernel_names_.push_back(location != nullptr
                                ? ValidUtf8(location->function->name())
                                : fmt::format("{} / {:#x}", entry.code_object_id, entry.address));
  }
  return known->second;
}

absl::Status ViewerFolder::AddEvents(thread_trace::DecodedStream& stream,
                                     const thread_trace::StreamEvents& events) {
  const uint32_t engine = stream.first().shader_engine;
  if (events.gfx_version != 0) gfx_version_ = events.gfx_version;
  if (events.clock_frequency != 0) clock_frequency_ = events.clock_frequency;
  occupancy_ += fmt::format(
      R"("{}":{},)", engine,
      JsonArray(events.occupancy, [&](auto out, const decoder::Occupancy& each) {
        fmt::format_to(out, "[{},{},{},{},{},{}]", each.time, each.cu, each.simd, each.slot,
                       uint32_t{each.is_start}, KernelNumberOf(stream, each.kernel));
      }));
  if (!events.clocks.empty()) {
    clocks_ += fmt::format(R"("SE{}":{},)", engine,
                           JsonArray(events.clocks, [](auto out, const decoder::Clocks& each) {
                             fmt::format_to(out, "[{},{}]", each.shader, each.reference);
                           }));
  }
  // The file is written even without counters, or the viewer would take an earlier export's file
  // for this trace's.
  const std::string counters =
      JsonArray(events.counters, [](auto out, const decoder::Counters& each) {
        fmt::format_to(out, "[{},{},{},{},{},{},{}]", each.time, each.counts[0], each.counts[1],
                       each.counts[2], each.counts[3], each.cu, each.bank);
      });
  return Write(fmt::format("se{}_perfcounter.json", engine),
               fmt::format(R"({{"data":{}}})", counters));
}

absl::Status ViewerFolder::WriteIndex(const std::vector<std::string>& counter_names) const {
  nlohmann::json files = nlohmann::json::object();
  for (const auto& [place, in_slot] : waves_) {
    const auto [engine, simd, slot] = place;
    for (size_t id = 0; id < in_slot.size(); ++id) {
      files[std::to_string(engine)][std::to_string(simd)][std::to_string(slot)]
           [std::to_string(id)] = {in_slot[id].name, in_slot[id].begin, in_slot[id].end};
    }
  }
  const nlohmann::json index = {{"version", kViewerVersion},
                                {"gfxip", gfx_version_},
                                {"gfxv", gfx_version_ > 9 ? "navi" : "vega"},
                                {"global_begin_time", 0},
                                {"thread_trace", true},
                                {"pc_sampling", false},
                                {"counter_names", counter_names},
                                {"wave_filenames", files}};
  return Write("filenames.json", index.dump());
}

absl::Status ViewerFolder::WriteCode() const {
  CsvFile table(fmt::format("{}/stats_{}.csv", directory_, name_),
                "CodeObj,Vaddr,Instruction,Hitcount,Latency,Stall,Idle,Source");
  nlohmann::json code = nlohmann::json::array();
  for (const auto& [location, id, is_heading] : rows_) {
    const auto found = is_heading ? costs_.end() : costs_.find(location);
    const analysis::Cost cost = found != costs_.end() ? found->second : analysis::Cost();
    const capture::Kernel& function = *location->function;
    const std::string text =
        ValidUtf8(is_heading ? "; " + std::string(function.mangled_name()) : location->instruction);
    const std::string source =
        is_heading ? ValidUtf8(function.name()) : ValidUtf8(ChainOf(*location));
    code.push_back({text, 0, code.size(), source, id, location->address, cost.hits,
                    cost.latency_cycles, cost.stall_cycles, cost.idle_cycles});
    table.Add(id, location->address, CsvFile::Text{text}, cost.hits, cost.latency_cycles,
              cost.stall_cycles, cost.idle_cycles, CsvFile::Text{source});
    RETURN_IF_ERROR(table.EndRow());
  }
  RETURN_IF_ERROR(table.Close());
  const nlohmann::json all = {
      {"version", kViewerVersion},
      {"header", "ISA, _, LineNumber, Source, Codeobj, Vaddr, Hit, Latency, Stall, Idle"},
      {"code", std::move(code)}};
  return Write("code.json", all.dump());
}

// The viewer finds each copy in a tree that has an object for each folder of the original's path.
absl::Status ViewerFolder::WriteSources(analysis::SourceFiles& sources) const {
  std::set<std::string_view> paths;
  for (const Row& row : rows_) {
    for (const analysis::Frame& frame : row.location->frames) paths.insert(frame.file);
  }
  nlohmann::json tree = nlohmann::json::object();
  size_t count = 0;
  for (const std::string_view original : paths) {
    const std::string* text = sources.TextOf(original);
    if (text == nullptr) continue;
    const std::filesystem::path path = ValidUtf8(original);
    const std::string copy = fmt::format("source_{}_{}", count++, path.filename().string());
    RETURN_IF_ERROR(Write(copy, *text));
    nlohmann::json* node = &tree;
    for (const std::filesystem::path& part : path) {
      if (!node->is_object()) *node = nlohmann::json::object();
      node = &(*node)[part.string()];
    }
    *node = copy;
  }
  return Write("snapshots.json", tree.dump());
}

absl::Status ViewerFolder::Finish(const std::vector<std::string>& counter_names,
                                  analysis::SourceFiles& sources) {
  nlohmann::json kernels;
  for (size_t number = 0; number < kernel_names_.size(); ++number)
    kernels[std::to_string(number)] = kernel_names_[number];
  RETURN_IF_ERROR(Write("occupancy.json", fmt::format(R"({{{}"dispatches":{},"version":"{}"}})",
                                                      occupancy_, kernels.dump(), kViewerVersion)));
  RETURN_IF_ERROR(Write("realtime.json", fmt::format(R"({{{}"metadata":{{"frequency":{}}}}})",
                                                     clocks_, clock_frequency_)));
  RETURN_IF_ERROR(WriteCode());
  RETURN_IF_ERROR(WriteSources(sources));
  return WriteIndex(counter_names);
}

}  // namespace rocprofd::exporters
