#include "virtual-gpu/node/queue_behaviour.h"

#include <cstdlib>

#include "virtual-gpu/node/environment.h"
#include "virtual-gpu/node/kernel_rules.h"

namespace rocprofd::vgpu {

ReadIndex ParseReadIndex(std::string_view text) {
  if (text == "running") return ReadIndex::kRunning;
  if (text == "early") return ReadIndex::kEarly;
  if (text == "late") return ReadIndex::kLate;
  RejectValue(text, "is not running, early or late");
}

DoorbellAhead ParseDoorbellAhead(std::string_view text) {
  if (text == "refuse") return DoorbellAhead::kRefuse;
  if (text == "run") return DoorbellAhead::kRun;
  if (text == "wait") return DoorbellAhead::kWait;
  RejectValue(text, "is not refuse, run or wait");
}

QueueBehaviour QueueBehaviour::FromEnvironment() {
  QueueBehaviour behaviour;
  if (const char* text = getenv(kReadIndexVariable)) behaviour.read_index = ParseReadIndex(text);
  if (const char* text = getenv(kDoorbellAheadVariable)) {
    behaviour.doorbell_ahead = ParseDoorbellAhead(text);
  }
  return behaviour;
}

}  // namespace rocprofd::vgpu
