// How the launcher tells the preload what to do. Children inherit these variables.
#pragma once

namespace rocprofd::vgpu {

inline constexpr char kNodeVariable[] = "ROCPROFD_VGPU_NODE";
inline constexpr char kLogVariable[] = "ROCPROFD_VGPU_LOG";
inline constexpr char kFabricVariable[] = "ROCPROFD_VGPU_FABRIC";
inline constexpr char kReadIndexVariable[] = "ROCPROFD_VGPU_READ_INDEX";
inline constexpr char kDoorbellAheadVariable[] = "ROCPROFD_VGPU_DOORBELL_AHEAD";
// Each of the following holds the values of its flag, one per line.
inline constexpr char kCountsVariable[] = "ROCPROFD_VGPU_COUNTS";
inline constexpr char kKernelEventsVariable[] = "ROCPROFD_VGPU_KERNEL_EVENTS";
inline constexpr char kKernelTimesVariable[] = "ROCPROFD_VGPU_KERNEL_TIMES";
inline constexpr char kPcWeightsVariable[] = "ROCPROFD_VGPU_PC_WEIGHTS";
inline constexpr char kRendezvousVariable[] = "ROCPROFD_VGPU_RENDEZVOUS";
// The profiler ioctl is "absent", "denied" for lack of CAP_PERFMON, or "packed": its fields follow
// the operation without padding, as in the patch for mainline Linux.
inline constexpr char kProfilerIoctlVariable[] = "ROCPROFD_VGPU_PROFILER_IOCTL";
// If set, every thread trace ends with the status of a memory fault.
inline constexpr char kTraceFaultVariable[] = "ROCPROFD_VGPU_TRACE_FAULT";
// If set, the driver refuses to stop PC sampling.
inline constexpr char kSamplingFaultVariable[] = "ROCPROFD_VGPU_SAMPLING_FAULT";
// MAJOR.MINOR: the version that the driver reports for its PC sampling.
inline constexpr char kSamplingVersionVariable[] = "ROCPROFD_VGPU_SAMPLING_VERSION";

}  // namespace rocprofd::vgpu
