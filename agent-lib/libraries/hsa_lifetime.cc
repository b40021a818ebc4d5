// Lets one thread at a time into hsa_init and hsa_shut_down, as the runtime itself does further in.
//
// The agent counts the runtime's references in its tables. A thread that waited for the runtime's
// lock during the first hsa_init would have passed those before the agent was in them.

#include "agent-lib/core/guarded.h"
#include "agent-lib/libraries/traced_library.h"

namespace rocprofd::agent {
namespace {

uint32_t InTurn(RedirectionArgument called) {
  const auto original = reinterpret_cast<uint32_t (*)()>(called.get().original);
  if (g_thread.starts_or_ends_runtime) return original();
  const NoCancellation no_cancellation;
  const std::lock_guard lock(g_process.runtime_lifetime_mutex);
  g_thread.starts_or_ends_runtime = true;
  const uint32_t status = original();
  g_thread.starts_or_ends_runtime = false;
  return status;
}

constexpr TracedFunction kFunctions[] = {{"hsa_init", AddressOf<&InTurn>},
                                         {"hsa_shut_down", AddressOf<&InTurn>}};

}  // namespace

constinit const TracedLibrary kHsa{"hsa_init", kFunctions};

}  // namespace rocprofd::agent
