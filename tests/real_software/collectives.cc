// collectives ID_FILE: one rank of a job, on the GPU of its RANK, among WORLD_SIZE. Rank 0 tells
// the others where to meet through the file.

#include <hip/hip_runtime_api.h>
#include <rccl/rccl.h>

#include <cstdlib>

#include "tests/real_software/check.h"
#include "tests/real_software/share_id.h"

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
