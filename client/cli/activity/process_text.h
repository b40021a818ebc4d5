// What `rocprofctl hang` says of a job's processes, one by one or as a group in the same state. The
// Describe functions return whole lines, each with its newline.
#pragma once

#include <cstdint>
#include <string>

#include "client/activity/hang.h"
#include "client/analysis/labels.h"

namespace rocprofd::cli {

// At most this many processes of a group are described one by one.
inline constexpr size_t kMaxDescribed = 3;

// Returns a name such as "rank 3 (n01, pid 4242, GPU 3)".
std::string ProcessTitle(const activity::ProcessStatus& status);

// Describes one member of `group`, with its queues, copies, markers and faults.
std::string DescribeOne(const analysis::Labels& labels, const activity::Group& group,
                        const activity::ProcessStatus& status);

// Describes what the members of `group` have in common, and lists their ranks or pids.
std::string DescribeMany(const analysis::Labels& labels, const activity::Group& group);

// Names the working process that has stood still longest, if that is long enough to notice. The
// user may be looking at a hang that is still younger than the threshold.
std::string DescribePause(const activity::Group& working);

// Lists the kernels of working processes that have outlasted the threshold. They were taken for
// persistent kernels, which make no hang, but the user may know better.
std::string DescribeLongKernels(const analysis::Labels& labels, const activity::Group& working,
                                uint64_t threshold_ns);

}  // namespace rocprofd::cli
