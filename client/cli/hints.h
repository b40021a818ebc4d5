// Makes the commands that a message suggests reach the same daemons as the one that the user gave.
// A daemon cannot know how it was reached, so its messages suggest only "`rocprofctl ps`".
#pragma once

#include <string>
#include <string_view>

namespace rocprofd::cli {

// Remembers what the user gave as --host and --job. Call it once, before any other thread runs.
void SetHintedHosts(std::string host, std::string job);

// Adds that --host and --job to each command in `text` that asks a daemon.
std::string WithHostsInHints(std::string_view text);

// Returns "rocprofctl" with the flags that reach `host`.
std::string ClientCommand(const std::string& host);

// Returns `word` in quotes that make a POSIX shell take it literally.
std::string SingleQuoted(const std::string& word);
// Works like SingleQuoted(), but leaves a word that needs no quotes as it is.
std::string ForShell(const std::string& word);

}  // namespace rocprofd::cli
