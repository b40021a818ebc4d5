#include <vector>

#include "base/text.h"
#include "client/export/annotations.h"
#include "client/export/output_file.h"
#include "client/export/perfetto_fields.h"
#include "client/export/proto_writer.h"

namespace rocprofd::exporters {
namespace perfetto {
namespace {

// The whole trace is one sequence, so a string is interned once.
constexpr uint32_t kSequence = 1;

// Nodes have the same pids and thread ids, and Perfetto would take them for the same threads. Linux
// gives out none as high as these.
constexpr uint64_t kFirstSparePid = 1 << 22;
constexpr uint64_t kFirstSpareTid = 1 << 23;

class Writer final : public TimelineWriter, private Annotations {
 public:
  Writer(CaptureView& view, OutputFile& file) : view_(view), file_(file), out_(file.buffer()) {
    const auto in_packet = out_.Message(trace::kPacket);
    out_.Varint(packet::kSequenceId, kSequence);
    out_.Varint(packet::kSequenceFlags, packet::kStateCleared);
    const v1::ClockPair& now = view.reader().node().clock();
    if (now.unix_ns() == 0) return;
    const auto in_snapshot = out_.Message(packet::kClockSnapshot);
    AddClock(clock::kBoottime, now.boottime_ns());
    AddClock(clock::kRealtime, now.unix_ns());
    out_.Varint(clock_snapshot::kPrimaryClock, clock::kBoottime);
  }

  void AddTrack(const Process& process, const Track& added) override {
    const auto in_packet = out_.Message(trace::kPacket);
    out_.Varint(packet::kSequenceId, kSequence);
    const auto in_track = out_.Message(packet::kTrackDescriptor);
    out_.Varint(track::kUuid, added.id);
    if (added.parent != 0) out_.Varint(track::kParentUuid, added.parent);
    const bool is_merged = !process.info().hostname().empty();
    const uint64_t pid = is_merged ? kFirstSparePid + process.index : process.info().pid();
    if (added.type == Track::Type::kProcess) {
      streams_ = {};
      const auto in_process = out_.Message(track::kProcess);
      out_.Varint(process_descriptor::kPid, pid);
      out_.String(process_descriptor::kName, added.name);
      for (const std::string& word : process.info().command()) {
        out_.String(process_descriptor::kCommandLine, Printable(word));
      }
    } else if (added.type == Track::Type::kThread) {
      const auto in_thread = out_.Message(track::kThread);
      out_.Varint(thread_descriptor::kPid, pid);
      out_.Varint(thread_descriptor::kTid, is_merged ? kFirstSpareTid + added.id : added.thread_id);
      out_.String(thread_descriptor::kName,
                  is_merged ? added.name + " " + std::to_string(added.thread_id) : added.name);
    } else {
      out_.String(track::kName, added.name);
    }
  }

  [[gnu::flatten]] void AddSlice(const Process& process, const Slice& slice) override {
    const bool is_instant = slice.start_ns == slice.end_ns;
    {
      const auto in_packet = out_.Message(trace::kPacket);
      out_.Varint(packet::kTimestamp, slice.start_ns);
      out_.Varint(packet::kSequenceId, kSequence);
      out_.Varint(packet::kSequenceFlags, packet::kNeedsState);
      AddBeginning(process, slice, is_instant ? event::kInstant : event::kBegin);
      if (!new_strings_.empty()) AddNewStrings();
    }
    if (is_instant) return;
    const auto in_packet = out_.Message(trace::kPacket);
    out_.Varint(packet::kTimestamp, slice.end_ns);
    out_.Varint(packet::kSequenceId, kSequence);
    out_.Pair(packet::kTrackEvent, event::kType, event::kEnd, event::kTrackUuid, slice.track);
  }

  const absl::Status& Commit() override { return file_.Commit(); }

 private:
  struct NewString {
    uint32_t table;
    uint64_t iid;
    std::string_view text;
  };
  // By where a string lies, which is quicker to hash than what it says.
  using StringTable = absl::flat_hash_map<uintptr_t, uint64_t>;
  // A kernel has fifteen strings, so even that hash is worth a cache.
  struct Recent {
    const char* text = nullptr;
    uint64_t iid = 0;
  };
  static constexpr size_t kRecentStrings = 509;

  void AddClock(clock::Id id, uint64_t ns) {
    const auto in_clock = out_.Message(clock_snapshot::kClocks);
    out_.Varint(clock::kId, id);
    out_.Varint(clock::kTimestamp, ns);
  }

  void AddBeginning(const Process& process, const Slice& slice, event::Type type) {
    const auto in_event = out_.Message(packet::kTrackEvent);
    out_.Varint(event::kType, type);
    out_.Varint(event::kTrackUuid, slice.track);
    out_.Varint(event::kCategoryIids, Intern(interned_data::kCategories, CategoryOf(slice)));
    if (slice.role != Slice::Role::kEvent) {
      out_.String(event::kName, NameForRole(process, slice));
    } else if (slice.record->kind == ROCPROFD_KIND_MARKER) {
      // There is no bound on how many different texts markers have.
      out_.String(event::kName, Printable(abi::DataOf(*slice.record)));
    } else {
      const std::string& name = view_.names()[view_.names().IdOf(process, *slice.record)];
      out_.Varint(event::kNameIid, Intern(interned_data::kEventNames, name));
    }
    for (const FlowId flow : slice.flows_out) out_.Fixed64(event::kFlowIds, flow);
    if (slice.flow_in != 0) out_.Fixed64(event::kTerminatingFlowIds, slice.flow_in);
    Annotate(view_, process, slice, streams_, *this);
  }

  [[gnu::flatten]] void Add(std::string_view name, uint64_t number) override {
    out_.Pair(event::kAnnotations, annotation::kNameIid,
              Intern(interned_data::kAnnotationNames, name), annotation::kUnsigned, number);
  }

  void Add(std::string_view name, std::string_view text) override {
    const auto in_annotation = out_.Message(event::kAnnotations);
    out_.Varint(annotation::kNameIid, Intern(interned_data::kAnnotationNames, name));
    out_.String(annotation::kString, text);
  }

  // `text` must stay where it is.
  uint64_t Intern(uint32_t table, std::string_view text) {
    Recent& recent = recent_[table][reinterpret_cast<uintptr_t>(text.data()) % kRecentStrings];
    if (recent.text != text.data()) {
      recent.text = text.data();
      recent.iid = LookUp(table, text);
    }
    return recent.iid;
  }

  [[gnu::noinline]] uint64_t LookUp(uint32_t table, std::string_view text) {
    StringTable& strings = tables_[table];
    const auto place = reinterpret_cast<uintptr_t>(text.data());
    const auto [entry, is_new] = strings.try_emplace(place, strings.size() + 1);
    if (is_new) new_strings_.push_back({table, entry->second, text});
    return entry->second;
  }

  [[gnu::noinline]] void AddNewStrings() {
    const auto in_data = out_.Message(packet::kInternedData);
    for (const NewString& string : new_strings_) {
      const auto in_entry = out_.Message(string.table);
      out_.Varint(interned::kIid, string.iid);
      out_.String(interned::kName, Printable(string.text));
    }
    new_strings_.clear();
  }

  CaptureView& view_;
  OutputFile& file_;
  ProtoWriter out_;
  StreamNumbers streams_;
  StringTable tables_[interned_data::kAnnotationNames + 1];
  Recent recent_[interned_data::kAnnotationNames + 1][kRecentStrings];
  std::vector<NewString> new_strings_;
};

}  // namespace
}  // namespace perfetto

absl::Status WritePerfetto(CaptureView& view, const output::StagedFile& staged) {
  OutputFile file(staged);
  perfetto::Writer writer(view, file);
  RETURN_IF_ERROR(LayOutTimeline(view, writer));
  return file.Close();
}

}  // namespace rocprofd::exporters
