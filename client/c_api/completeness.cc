#include "client/c_api/completeness.h"

#include <algorithm>
#include <cstring>

#include "client/c_api/boundary.h"

namespace rocprofd::c_api {

absl::Status WriteCompleteness(const v1::Session& session, rocprofd_completeness_t* theirs) {
  const size_t size = theirs->size;
  RETURN_IF_ERROR(CheckStructSize(size));
  const v1::Completeness& account = session.completeness();

  thread_local std::string problems;
  thread_local std::string empty_reason;
  thread_local std::string deaths;
  deaths.clear();
  for (const std::string& death : account.deaths()) deaths += death + "\n";
  thread_local std::string gpu_faults;
  gpu_faults.clear();
  for (const std::string& fault : account.gpu_faults()) gpu_faults += fault + "\n";
  problems.clear();
  for (const std::string& problem : account.problems()) problems += problem + "\n";
  empty_reason = account.empty_reason();

  const rocprofd_completeness_t ours{.size = size,
                                     .ended = session.state() == v1::SESSION_STATE_FINISHED ||
                                              session.state() == v1::SESSION_STATE_INTERRUPTED,
                                     .complete = account.complete(),
                                     .produced = account.produced(),
                                     .delivered = account.delivered(),
                                     .dropped = account.dropped(),
                                     .evicted = account.evicted(),
                                     .problems = problems.c_str(),
                                     .empty_reason = empty_reason.c_str(),
                                     .deaths = deaths.c_str(),
                                     .gpu_faults = gpu_faults.c_str()};
  std::memset(theirs, 0, size);
  std::memcpy(theirs, &ours, std::min(size, sizeof ours));
  return absl::OkStatus();
}

}  // namespace rocprofd::c_api
