// collectives ID_FILE: one rank of a job, on the GPU of its RANK, among WORLD_SIZE. Rank 0 tells
// the others where to meet through the file.

#include <hip/hip_runtime_api.h>
#include <rccl/rccl.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <thread>

#include "tests/real_software/check.h"

namespace {

ncclUniqueId ShareId(int rank, const std::string& path) {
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

}  // namespace

int main(int argc, char** argv) {
  constexpr int kSteps = 25;
  constexpr size_t kMany = 1 << 20;
  constexpr size_t kFew = 64;
  if (argc != 2 || !getenv("RANK") || !getenv("WORLD_SIZE")) return EXIT_FAILURE;
  const int rank = atoi(getenv("RANK"));
  const int ranks = atoi(getenv("WORLD_SIZE"));

  Check(hipSetDevice(rank));
  ncclComm_t job;
  Check(ncclCommInitRank(&job, ranks, ShareId(rank, argv[1]), rank));
  hipStream_t stream;
  Check(hipStreamCreate(&stream));
  float* whole = nullptr;
  Check(hipMalloc(&whole, ranks * kMany * sizeof(float)));
  float* own_part = whole + rank * kMany;

  // The collectives of a step of sharded training.
  for (int step = 0; step < kSteps; ++step) {
    Check(ncclAllGather(own_part, whole, kMany, ncclFloat, job, stream));
    Check(ncclReduceScatter(whole, own_part, kMany, ncclFloat, ncclSum, job, stream));
    Check(ncclAllReduce(whole, whole, kFew, ncclFloat, ncclSum, job, stream));
    Check(hipStreamSynchronize(stream));
  }
  Check(ncclCommDestroy(job));
}
