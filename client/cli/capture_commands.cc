#include "client/cli/command.h"

namespace rocprofd::cli {

void AddCaptureCommands(CLI::App&, Commands&) {}

}  // namespace rocprofd::cli
