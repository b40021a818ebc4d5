// How rocprofd-inspect gives up the daemon's rights for those of the process that it reads. Both
// functions throw std::runtime_error.
#pragma once

#include <sys/types.h>

#include <vector>

namespace rocprofd::inspect {

struct Rights {
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;
};

// Returns the rights of the process whose folder in /proc is `folder`. It fails unless `owner`
// could read it too, which they cannot once it has run a set-uid program or asked not to be dumped.
Rights RightsOf(int folder, uid_t owner);

// Takes on `rights` for good, and drops every capability.
void Assume(const Rights& rights);

}  // namespace rocprofd::inspect
