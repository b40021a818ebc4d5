// The variables by which the launchers of parallel jobs tell a process its rank. The agent and
// rocprofctl must agree on them, so that a file's name has the rank of the process in it.
#pragma once

namespace rocprofd::abi {

struct Launcher {
  const char* rank;
  const char* world_size;
};

// The innermost launcher comes first, since torchrun under Slurm sets the variables of both.
inline constexpr Launcher kLaunchers[] = {{"RANK", "WORLD_SIZE"},
                                          {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                          {"PMIX_RANK", ""},
                                          {"PMI_RANK", "PMI_SIZE"},
                                          {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}};

}  // namespace rocprofd::abi
