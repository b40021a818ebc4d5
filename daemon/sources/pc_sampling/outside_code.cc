#include "daemon/sources/pc_sampling/outside_code.h"

#include <algorithm>

#include "daemon/host/inspector.h"
#include "daemon/host/inspector_protocol.h"
#include "daemon/host/tenant_queues.h"
#include "daemon/runtime/pending_read.h"

namespace rocprofd::daemon {
namespace {

// Code objects share no page.
constexpr uint64_t kPageBytes = 4096;
constexpr size_t kMaxWanted = 64;
constexpr size_t kMaxTriedPages = 4096;
constexpr int kMaxFailures = 3;
constexpr uint64_t kReadPeriodNs = 100 * kMillisecond;
constexpr uint64_t kCheckPeriodNs = kSecond;
constexpr uint64_t kTimeoutNs = 3 * kSecond;

template <typename Record>
void AddWithData(Recording& recording, Record fixed, std::string_view data) {
  fixed.record.size = sizeof fixed;
  fixed.record.data_size = data.size();
  std::vector<uint64_t> words(abi::TotalSize(fixed.record) / sizeof(uint64_t));
  std::memcpy(words.data(), &fixed, sizeof fixed);
  data.copy(reinterpret_cast<char*>(words.data()) + sizeof fixed, data.size());
  recording.AddCodeFromOutside(*reinterpret_cast<const rocprofd_record_t*>(words.data()));
}

}  // namespace

OutsideCode::Code* OutsideCode::Sampled::CodeAt(uint64_t address) {
  const auto found = code.upper_bound(address);
  return found != code.end() && found->second.loaded.load_base <= address ? &found->second
                                                                          : nullptr;
}

uint64_t OutsideCode::Sampled::DueNs(bool is_stopping) const {
  if (!wanted.empty()) return next_read_ns;
  if (!needs_check) return kNever;
  return is_stopping ? 0 : next_check_ns;
}

void OutsideCode::OnSample(const Recording& recording,
                           const std::shared_ptr<const ProcessIdentity>& process, uint32_t gpu_id,
                           uint64_t pc) {
  Sampled& sampled = sampled_[recording.key()];
  if (Code* code = sampled.CodeAt(pc)) {
    code->has_new_samples = sampled.needs_check = true;
    return;
  }
  if (sampled.failures >= kMaxFailures || sampled.wanted.size() >= kMaxWanted ||
      sampled.tried_pages.size() >= kMaxTriedPages ||
      !sampled.tried_pages.insert(pc / kPageBytes).second) {
    return;
  }
  sampled.identity = process;
  sampled.wanted[pc] = gpu_id;
}

bool OutsideCode::is_busy() const {
  return is_reading_ || !rest_.empty() || std::ranges::any_of(sampled_, [](auto& entry) {
           return entry.second.DueNs(true) != kNever;
         });
}

uint64_t OutsideCode::Poll(SourceContext& session, const CpuBudget& budget) {
  if (is_reading_) return kNever;
  if (Recording* recording = rest_.empty() ? nullptr : session.roster.Find(key_)) {
    while (!rest_.empty()) {
      StoreNext(*recording, session.recording.start_ns);
      if (budget.IsSpent()) return 0;
    }
  }
  rest_ = {};
  std::string().swap(output_);
  const uint64_t now_ns = session.recording.loop.NowNs();
  // Processes that cannot be read must not keep a session from ending.
  const bool is_out_of_time = now_ns > After(session.recording.stop_ns, kTimeoutNs);
  uint64_t due_ns = kNever;
  for (auto& [key, sampled] : sampled_) {
    std::erase_if(sampled.wanted, [&, &process = sampled](const auto& wanted) {
      return is_out_of_time || process.CodeAt(wanted.first) != nullptr;
    });
    if (is_out_of_time) sampled.needs_check = false;
    const uint64_t its_due_ns = sampled.DueNs(session.recording.is_stopping);
    if (its_due_ns >= due_ns) continue;
    due_ns = its_due_ns;
    key_ = key;
  }
  if (now_ns < due_ns) return due_ns;
  asked_ns_ = now_ns;
  if (Sampled& next = sampled_.at(key_); next.wanted.empty()) {
    StartChecking(next, session);
  } else {
    StartReading(next, session);
  }
  return kNever;
}

void OutsideCode::Inspect(const char* task, std::vector<std::string> addresses,
                          SourceContext& session, OnOutput done) {
  is_reading_ = true;
  EventLoop& loop = session.recording.loop;
  // The answer comes in time even if the child never does.
  loop.Offload(
      "code/" + session.recording.owner.account(), lifetime_,
      [task, process = sampled_.at(key_).identity, addresses = std::move(addresses),
       deadline_ns = abi::BoottimeNs() + kTimeoutNs,
       queue = loop.workers().QueueNamed(InspectorQueueOf(session.recording.owner, key_))] {
        return PendingRead<std::string>(queue, deadline_ns,
                                        [=] {
                                          return RunInspector(*process, task, addresses,
                                                              deadline_ns, kMaxInspectedCodeBytes);
                                        })
            .Await();
      },
      [this, done = std::move(done),
       wake = session.recording.wake](absl::StatusOr<std::string> output) {
        is_reading_ = false;
        done(std::move(output));
        wake();
      });
}

void OutsideCode::StartReading(Sampled& sampled, SourceContext& session) {
  asked_ = std::exchange(sampled.wanted, {});
  std::vector<std::string> addresses;
  addresses.reserve(asked_.size());
  for (const auto& [address, gpu_id] : asked_) addresses.push_back(std::to_string(address));
  sampled.next_read_ns = asked_ns_ + kReadPeriodNs;
  Inspect("code", std::move(addresses), session,
          [this, &sampled](absl::StatusOr<std::string> output) {
            file_bytes_ = stored_bytes_ = 0;
            if (output.ok()) {
              rest_ = output_ = *std::move(output);
            } else if (++sampled.failures < kMaxFailures) {
              sampled.wanted.merge(asked_);
            }
          });
}

void OutsideCode::StartChecking(Sampled& sampled, SourceContext& session) {
  sampled.needs_check = false;
  sampled.next_check_ns = asked_ns_ + kCheckPeriodNs;
  std::vector<uint64_t> ends;
  std::vector<std::string> addresses;
  for (auto& [end, code] : sampled.code) {
    if (!std::exchange(code.has_new_samples, false)) continue;
    ends.push_back(end);
    addresses.push_back(std::to_string(code.loaded.load_base));
  }
  if (ends.empty()) return session.recording.wake();
  Inspect("check", std::move(addresses), session,
          [this, ends, &session](const absl::StatusOr<std::string>& output) {
            // A process that has ended can no longer be checked, and keeps its names.
            if (output.ok()) OnChecked(ends, *output, session);
          });
}

void OutsideCode::OnChecked(const std::vector<uint64_t>& ends, std::string_view output_untrusted,
                            SourceContext& session) {
  Sampled& sampled = sampled_.at(key_);
  for (FoundCode found; abi::ParseMessage(TakeMessage(output_untrusted), found);) {
    Code* code = sampled.CodeAt(found.load_base);
    if (code && code->loaded.load_base == found.load_base && code->fingerprint == found.fingerprint)
      code->seen_ns = asked_ns_;
  }
  for (const uint64_t end : ends) {
    const Code& code = sampled.code.at(end);
    if (code.seen_ns == asked_ns_) continue;
    // Nobody knows when it went, so the samples since it was last seen get no name.
    rocprofd_code_object_t unloaded = code.loaded;
    unloaded.record.operation = ROCPROFD_DESTROYED;
    unloaded.record.start_ns = unloaded.record.end_ns = code.seen_ns;
    if (Recording* recording = session.roster.Find(key_)) AddWithData(*recording, unloaded, "");
    sampled.replaced_ns = session.recording.loop.NowNs();
    sampled.tried_pages.clear();
    sampled.code.erase(end);
  }
}

void OutsideCode::StoreNext(Recording& recording, uint64_t start_ns) {
  if (stored_bytes_ < file_bytes_) return StorePiece(recording);
  FoundCode found;
  const bool is_whole = abi::ParseMessage(TakeMessage(rest_), found) && found.file_bytes != 0 &&
                        found.file_bytes <= rest_.size();
  // Each code object must answer one of our questions, which bounds what the child can make us
  // keep.
  const auto sample = asked_.lower_bound(found.load_base);
  if (!is_whole || sample == asked_.end() || sample->first - found.load_base >= found.load_size) {
    rest_ = {};
    return;
  }
  Sampled& sampled = sampled_.at(key_);
  const uint64_t loaded_ns = std::max(start_ns, sampled.replaced_ns);
  const rocprofd_code_object_t loaded{.record = {.kind = ROCPROFD_KIND_CODE_OBJECT,
                                                 .operation = ROCPROFD_CREATED,
                                                 .start_ns = loaded_ns,
                                                 .end_ns = loaded_ns},
                                      .code_object_id = ++code_object_id_,
                                      .gpu_id = sample->second,
                                      .load_base = found.load_base,
                                      .load_size = found.load_size,
                                      .load_delta = found.load_delta};
  sampled.code[found.load_base + found.load_size] = {loaded, found.fingerprint, asked_ns_};
  AddWithData(recording, loaded, abi::GetText(found.uri));
  asked_.erase(sample);
  file_bytes_ = found.file_bytes;
  stored_bytes_ = 0;
}

void OutsideCode::StorePiece(Recording& recording) {
  const size_t size = std::min<uint64_t>(file_bytes_ - stored_bytes_, abi::kMaxCodePieceBytes);
  AddWithData(recording,
              abi::CodePiece{.record = {.kind = abi::kKindCodePiece},
                             .code_object_id = code_object_id_,
                             .offset = stored_bytes_,
                             .total_bytes = file_bytes_},
              rest_.substr(0, size));
  rest_.remove_prefix(size);
  stored_bytes_ += size;
}

}  // namespace rocprofd::daemon
