#include "virtual-gpu/device/aql_packet.h"

#include <cinttypes>
#include <limits>

#include "virtual-gpu/device/fault.h"

namespace rocprofd::vgpu {

hsa_kernel_dispatch_packet_t AmdExtDispatchPacket::AsPlainDispatch() const {
  const auto work_items = [&](size_t axis, uint64_t clusters) -> uint32_t {
    const uint64_t count = clusters * cluster_size[axis] * workgroup_size[axis];
    if (count == 0) Fault("invalid ext dispatch packet: its grid is empty");
    if (count > std::numeric_limits<uint32_t>::max()) {
      Fault("a grid of %" PRIu64 " work-items along one axis is not modelled", count);
    }
    return count;
  };
  // The type of a vendor's packet is 0, and the rest of the header keeps its meaning.
  return {.header = static_cast<uint16_t>(header | HSA_PACKET_TYPE_KERNEL_DISPATCH),
          .setup = setup,
          .workgroup_size_x = workgroup_size[0],
          .workgroup_size_y = workgroup_size[1],
          .workgroup_size_z = workgroup_size[2],
          .grid_size_x = work_items(0, cluster_count_x),
          .grid_size_y = work_items(1, cluster_count_y),
          .grid_size_z = work_items(2, cluster_count_z),
          .private_segment_size = private_segment_size,
          .group_segment_size = group_segment_size,
          .kernel_object = kernel_object,
          .kernarg_address = kernarg_address,
          .completion_signal = completion_signal};
}

}  // namespace rocprofd::vgpu
