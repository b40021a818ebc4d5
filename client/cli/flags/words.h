// Reads a command line ahead of CLI11, as a user of rocprofv3 means it: a switch may be followed by
// "true", and a list by several words. It gives each word to its flag, hands the user's program its
// words untouched, and explains a command or a flag that does not exist.
#pragma once

#include <string>
#include <vector>

#include "client/cli/command.h"

namespace rocprofd::cli {

// Returns the words for `app` to parse, in the order given. Errors are INVALID_ARGUMENT, and the
// help has been printed first if it was a command that was wrong or missing.
absl::StatusOr<std::vector<std::string>> AssignWords(const CLI::App& app, const Commands& commands,
                                                     const std::vector<std::string>& words);

}  // namespace rocprofd::cli
