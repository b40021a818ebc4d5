#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rocprofd/v1/node.pb.h"

namespace rocprofd::daemon {

// The GPUs without which a session cannot go on. One leaves the driver's list when it is unplugged,
// unbound or repartitioned.
class NeededGpus {
 public:
  void Add(const v1::Node& node, const std::vector<uint32_t>& gpu_ids);

  // Reads sysfs, and says which has gone, if any has.
  std::optional<std::string> FindLost() const;

 private:
  std::map<uint32_t, std::string> addresses_;  // By gpu_id.
};

}  // namespace rocprofd::daemon
