// How the ranks of an RCCL job agree on a communicator's ID.
#pragma once

#include <rccl/rccl.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>

#include "tests/real_software/check.h"

// Rank 0 makes the ID and writes it to `path`. The other ranks wait for that file.
inline ncclUniqueId ShareId(int rank, const std::string& path) {
  ncclUniqueId id;
  if (rank == 0) {
    Check(ncclGetUniqueId(&id));
    std::ofstream(path + ".part").write(id.internal, sizeof id.internal);
    std::filesystem::rename(path + ".part", path);
    return id;
  }
  while (!std::ifstream(path).read(id.internal, sizeof id.internal)) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return id;
}
