#include "client/thread_trace/captured_streams.h"

#include <map>
#include <tuple>

namespace rocprofd::thread_trace {
namespace {

struct OpenStream {
  std::unique_ptr<StreamReader> reader;
  uint64_t size = 0;
  bool has_gap = false;
};

}  // namespace

absl::Status ReadStreams(analysis::CaptureView& view, const analysis::Process* only,
                         MakeStreamReader make_reader) {
  std::map<std::tuple<uint32_t, uint64_t, uint32_t>, OpenStream> open;
  auto add = [&](const analysis::Process& process, const rocprofd_record_t& record) {
    const auto& chunk = abi::As<rocprofd_shader_data_t>(record);
    const auto entry = open.try_emplace({process.index, chunk.trace_id, chunk.shader_engine}).first;
    OpenStream& stream = entry->second;
    if (stream.reader == nullptr) stream.reader = make_reader(process, chunk);
    stream.has_gap |= chunk.offset != stream.size;
    if (stream.has_gap) return absl::OkStatus();
    stream.size += record.data_size;
    RETURN_IF_ERROR(stream.reader->Append(abi::DataOf(record)));
    if (!chunk.is_last) return absl::OkStatus();
    const bool is_known = record.status <= ROCPROFD_TRACE_NOT_ALONE;
    return open.extract(entry).mapped().reader->Finish(
        is_known ? static_cast<rocprofd_trace_status_t>(record.status) : ROCPROFD_TRACE_CUT_SHORT);
  };
  RETURN_IF_ERROR(
      view.ForEach({.kinds = abi::KindBit(ROCPROFD_KIND_SHADER_DATA), .process = only}, add));
  for (auto& [key, stream] : open) RETURN_IF_ERROR(stream.reader->Finish(std::nullopt));
  return absl::OkStatus();
}

}  // namespace rocprofd::thread_trace
