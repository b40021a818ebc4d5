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

bool OutsideCode::Sampled::Knows(uint64_t address) const {
  const auto found = code.upper_bound(address);
  return found != code.end() && found->second <= address;
}

void OutsideCode::OnSample(const Recording& recording,
                           const std::shared_ptr<const ProcessIdentity>& process, uint32_t gpu_id,
                           uint64_t pc) {
  Sampled& sampled = sampled_[recording.key()];
  if (sampled.Knows(pc) || sampled.failures >= kMaxFailures ||
      sampled.wanted.size() >= kMaxWanted || sampled.tried_pages.size() >= kMaxTriedPages ||
      !sampled.tried_pages.insert(pc / kPageBytes).second) {
    return;
  }
  sampled.identity = process;
  sampled.wanted[pc] = gpu_id;
}

bool OutsideCode::is_busy() const {
  return is_reading_ || !rest_.empty() ||
         std::ranges::any_of(sampled_, [](auto& entry) { return !entry.second.wanted.empty(); });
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
  auto next = sampled_.end();
  for (auto entry = sampled_.begin(); entry != sampled_.end(); ++entry) {
    Sampled& sampled = entry->second;
    std::erase_if(sampled.wanted, [&](const auto& wanted) {
      return is_out_of_time || sampled.Knows(wanted.first);
    });
    if (sampled.wanted.empty()) continue;
    if (next == sampled_.end() || sampled.next_read_ns < next->second.next_read_ns) next = entry;
  }
  if (next == sampled_.end()) return kNever;
  if (now_ns < next->second.next_read_ns) return next->second.next_read_ns;
  StartReading(next->first, next->second, session);
  return kNever;
}

void OutsideCode::StartReading(uint64_t key, Sampled& sampled, SourceContext& session) {
  is_reading_ = true;
  key_ = key;
  asked_ = std::exchange(sampled.wanted, {});
  std::vector<std::string> addresses;
  addresses.reserve(asked_.size());
  for (const auto& [address, gpu_id] : asked_) addresses.push_back(std::to_string(address));
  EventLoop& loop = session.recording.loop;
  sampled.next_read_ns = loop.NowNs() + kReadPeriodNs;
  // The answer comes in time even if the child never does.
  loop.Offload(
      "code/" + session.recording.owner.account(), lifetime_,
      [process = sampled.identity, addresses, deadline_ns = abi::BoottimeNs() + kTimeoutNs,
       queue = loop.workers().QueueNamed(InspectorQueueOf(session.recording.owner, key))] {
        return PendingRead<std::string>(queue, deadline_ns,
                                        [=] {
                                          return RunInspector(*process, "code", addresses,
                                                              deadline_ns, kMaxInspectedCodeBytes);
                                        })
            .Await();
      },
      [this, &sampled, wake = session.recording.wake](absl::StatusOr<std::string> output) {
        is_reading_ = false;
        file_bytes_ = stored_bytes_ = 0;
        if (output.ok()) {
          rest_ = output_ = *std::move(output);
        } else if (++sampled.failures < kMaxFailures) {
          sampled.wanted.merge(asked_);
        }
        wake();
      });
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
  sampled_[key_].code[found.load_base + found.load_size] = found.load_base;
  AddWithData(recording,
              rocprofd_code_object_t{.record = {.kind = ROCPROFD_KIND_CODE_OBJECT,
                                                .operation = ROCPROFD_CREATED,
                                                .start_ns = start_ns,
                                                .end_ns = start_ns},
                                     .code_object_id = ++code_object_id_,
                                     .gpu_id = sample->second,
                                     .load_base = found.load_base,
                                     .load_size = found.load_size,
                                     .load_delta = found.load_delta},
              abi::GetText(found.uri));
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
