// The jobs and the pod that a request names. It is a plain value, for any thread.
#pragma once

#include <set>
#include <string>

#include "base/status.h"
#include "daemon/host/placement.h"

namespace rocprofd::daemon {

class PlacementQuery {
 public:
  // Parses the `job` and `pod` of a v1::Selector. An empty one matches everything.
  static absl::StatusOr<PlacementQuery> Parse(const std::string& jobs, const std::string& pod);

  bool Matches(const Placement& placement) const;

 private:
  std::set<std::string> jobs_;
  std::string pod_;
};

}  // namespace rocprofd::daemon
