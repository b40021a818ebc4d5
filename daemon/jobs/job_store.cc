#include "daemon/jobs/job_store.h"

#include <fmt/core.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>

#include "base/files.h"
#include "daemon/host/kernel_files.h"
#include "daemon/runtime/log.h"

namespace rocprofd::daemon {
namespace {

constexpr char kSinceFile[] = "since";

}  // namespace

void JobStore::Load(uint64_t now_unix_ns) {
  since_unix_ns_ = now_unix_ns;
  if (directory_.empty()) return;
  MakeDirectories(directory_, 0700).IgnoreError();  // The first write then says what is wrong.
  const std::string since_path = directory_ + "/" + kSinceFile;
  if (const std::optional<int64_t> since = ReadNumber(since_path)) {
    since_unix_ns_ = *since;
  } else {
    Write(since_path, std::to_string(now_unix_ns));
  }
  for (const std::string& name : NamesIn(directory_)) {
    if (name == kSinceFile) continue;
    const std::string path = directory_ + "/" + name;
    const absl::StatusOr<std::string> bytes = ReadFile(path);
    if (v1::StoredJob stored; !bytes.ok()) {
      LogWarning("left out a job's summary: " + MessageOf(bytes.status()));
    } else if (stored.ParseFromString(*bytes) && PathOf(stored.key()) == path &&
               !stored.boot_id().empty()) {
      const std::string key = stored.key();
      records_.emplace(key, JobRecord(std::move(stored)));
    } else {
      LogWarning(fmt::format("removed {}, which is not a whole summary of a job", path));
      unlink(path.c_str());
    }
  }
}

JobRecord* JobStore::Change(const std::string& key, bool is_urgent) {
  const auto found = records_.find(key);
  if (found == records_.end()) return nullptr;
  unsaved_[key] |= is_urgent;
  return &found->second;
}

JobRecord& JobStore::Add(const JobRecord& record) {
  const std::string& key = record.key();
  removed_.erase(key);
  records_.try_emplace(key, record);
  return *Change(key, /*is_urgent=*/true);
}

void JobStore::ForgetBefore(uint64_t unix_ns) {
  std::vector<std::string> expired;
  for (auto& [key, record] : records_) {
    record.ForgetBefore(unix_ns);
    if (record.running().empty() && record.summary().last_unix_ns() < unix_ns)
      expired.push_back(key);
  }
  for (const std::string& key : expired) Remove(key);
}

// Whoever has the most gives way, so that one tenant's short programs cost no other's summaries.
void JobStore::KeepWithinLimits() {
  if (records_.size() <= std::min(limits_.of_group, limits_.of_node)) return;
  std::map<std::string, std::vector<const JobRecord*>> groups;
  size_t ended = 0;
  for (const auto& [key, record] : records_) {
    if (!record.running().empty() || record.summary().kind() == v1::JobSummary::KIND_OTHERS)
      continue;
    groups[record.group()].push_back(&record);
    ++ended;
  }
  for (; ended > 0; --ended) {
    auto& [name, largest] = *std::ranges::max_element(
        groups, {}, [](const auto& group) { return group.second.size(); });
    if (largest.size() <= limits_.of_group && ended <= limits_.of_node) break;
    FoldOneOf(largest);
  }
}

// The newest stay, since they are what people ask about, and so do the large ones.
void JobStore::FoldOneOf(std::vector<const JobRecord*>& group) {
  const auto middle = group.begin() + (group.size() + 1) / 2;
  std::ranges::nth_element(group, middle, {},
                           [](const JobRecord* one) { return one->summary().last_unix_ns(); });
  const auto smallest = std::ranges::min_element(group.begin(), middle, {}, &JobRecord::HeldNs);
  Add((*smallest)->MakeOthers()).Absorb(**smallest);
  Remove(std::string((*smallest)->key()));
  group.erase(smallest);
}

void JobStore::Remove(const std::string& key) {
  removed_.insert(key);
  unsaved_.erase(key);
  records_.erase(key);
}

void JobStore::Save(bool only_urgent, LiveKernels live_kernels) {
  // After a failure only the saves of everything try again, which are rare.
  if (only_urgent && is_failing_) return;
  for (auto entry = unsaved_.begin(); entry != unsaved_.end();) {
    const auto& [key, is_urgent] = *entry;
    if (only_urgent && !is_urgent) {
      ++entry;
      continue;
    }
    if (!directory_.empty())
      Write(PathOf(key), records_.at(key).Store(live_kernels(key)).SerializeAsString());
    if (is_failing_) break;
    entry = unsaved_.erase(entry);
  }
  for (const std::string& key : std::exchange(removed_, {})) {
    if (!directory_.empty()) unlink(PathOf(key).c_str());
  }
}

std::string JobStore::PathOf(const std::string& key) const {
  const XXH128_hash_t hash = XXH3_128bits(key.data(), key.size());
  return fmt::format("{}/{:016x}{:016x}", directory_, hash.high64, hash.low64);
}

void JobStore::Write(const std::string& path, const std::string& bytes) {
  const absl::Status written = ReplaceFile(path, bytes);
  if (!std::exchange(is_failing_, !written.ok()) && is_failing_)
    LogWarning("jobs' summaries will not outlast a restart: " + MessageOf(written));
}

}  // namespace rocprofd::daemon
