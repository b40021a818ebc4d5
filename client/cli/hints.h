// Makes the commands that a message suggests reach the same daemons as the one that the user gave.
// A daemon cannot know how it was reached, so its messages suggest only "`rocprofctl ps`".
#pragma once

#include <string>
#include <string_view>

namespace rocprofd::cli {

// What the user gave as --host and --job. Set it once, before any other thread runs.
void SetHintedHosts(std::string host, std::string job);

// Puts those into each command of `text` that asks a daemon.
std::string WithHostsInHints(std::string_view text);

// "rocprofctl", with the flags that reach `host`.
std::string ClientCommand(const std::string& host);

// Quoted, if it needs that.
std::string ForShell(const std::string& word);

}  // namespace rocprofd::cli
