#pragma once

// How the launcher tells the preload what to do. Children inherit these variables.
namespace rocprofd::vgpu {

inline constexpr char kNodeVariable[] = "ROCPROFD_VGPU_NODE";
inline constexpr char kLogVariable[] = "ROCPROFD_VGPU_LOG";
// These two hold the values of their flags, one per line.
inline constexpr char kKernelTimesVariable[] = "ROCPROFD_VGPU_KERNEL_TIMES";
inline constexpr char kRendezvousVariable[] = "ROCPROFD_VGPU_RENDEZVOUS";

}  // namespace rocprofd::vgpu
