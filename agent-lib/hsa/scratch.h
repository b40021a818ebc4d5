// Records the runtime's changes to queues' scratch memory. From ROCm 6.2 it announces them to
// tools, mostly on its event thread and while the queue waits.
#pragma once

#include <hsa/hsa.h>

#include "agent-lib/hsa/code_objects.h"
#include "agent-lib/hsa/gpu_faults.h"
#include "agent-lib/hsa/table_layout.h"

namespace rocprofd::agent {

// Does nothing if the runtime lacks the table.
void InstallScratchHooks(const TableLayout& layout, CodeObjects& code_objects, GpuOfQueue gpu_of);

}  // namespace rocprofd::agent
