// One decoded thread trace, in the format 3.0.0 that rocprofv3 writes for ROCprof Compute Viewer.
// The export owns it, and uses it on one thread.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "client/pc_sampling/source_files.h"
#include "client/thread_trace/decoded_streams.h"

namespace rocprofd::exporters {

class ViewerFolder {
 public:
  // Makes the folder `name` in `directory`.
  static absl::StatusOr<std::unique_ptr<ViewerFolder>> Make(const std::string& directory,
                                                            const std::string& name,
                                                            analysis::Symbolizer& symbolizer);

  absl::Status AddWave(thread_trace::DecodedStream& stream,
                       const thread_trace::decoder::Wave& wave);
  absl::Status AddEvents(thread_trace::DecodedStream& stream,
                         const thread_trace::StreamEvents& events);
  // Writes the files that describe the others, and stats_NAME.csv beside the folder.
  absl::Status Finish(const std::vector<std::string>& counter_names,
                      analysis::SourceFiles& sources);

 private:
  struct Row {
    const analysis::Location* location;
    uint64_t code_object_id;
    bool is_heading;  // It names the function that begins at `location`.
  };
  struct WaveFile {
    std::string name;
    int64_t begin;
    int64_t end;
  };

  ViewerFolder(std::string directory, std::string name, analysis::Symbolizer& symbolizer)
      : directory_(std::move(directory)), name_(std::move(name)), symbolizer_(symbolizer) {}

  std::string PathOf(std::string_view file) const;
  absl::Status Write(std::string_view file, std::string_view text) const;
  size_t RowOf(const analysis::Location& location, uint64_t code_object_id);
  size_t KernelNumberOf(thread_trace::DecodedStream& stream, thread_trace::decoder::Pc entry);
  absl::Status WriteIndex(const std::vector<std::string>& counter_names) const;
  absl::Status WriteCode() const;
  absl::Status WriteSources(analysis::SourceFiles& sources) const;

  const std::string directory_;
  const std::string name_;
  analysis::Symbolizer& symbolizer_;
  std::vector<Row> rows_;
  absl::flat_hash_map<const analysis::Location*, size_t> row_numbers_;
  analysis::InstructionCosts costs_;
  // By engine, SIMD and slot.
  std::map<std::tuple<uint32_t, uint8_t, uint8_t>, std::vector<WaveFile>> waves_;
  std::vector<std::string> kernel_names_ = {"(unknown)"};
  std::map<std::pair<uint64_t, uint64_t>, size_t> kernel_numbers_ = {{{0, 0}, 0}};
  // Each engine's member of the JSON object, followed by a comma.
  std::string occupancy_;
  std::string clocks_;
  uint64_t gfx_version_ = 9;
  uint64_t clock_frequency_ = 0;
};

}  // namespace rocprofd::exporters
