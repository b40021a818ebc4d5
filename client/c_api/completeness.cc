#include "client/c_api/completeness.h"

#include <algorithm>
#include <cstring>

#include "client/c_api/boundary.h"

namespace rocprofd::c_api {
namespace {

std::string AsLines(const google::protobuf::RepeatedPtrField<std::string>& sentences) {
  std::string text;
  for (const std::string& sentence : sentences) text += sentence + "\n";
  return text;
}

}  // namespace

absl::Status WriteCompleteness(const v1::Session& session, rocprofd_completeness_t* theirs) {
  const size_t size = theirs->size;
  RETURN_IF_ERROR(CheckStructSize(size));
  const v1::Completeness& account = session.completeness();

  thread_local std::string problems, empty_reason, deaths, gpu_faults;
  problems = AsLines(account.problems());
  empty_reason = account.empty_reason();
  deaths = AsLines(account.deaths());
  gpu_faults = AsLines(account.gpu_faults());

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
