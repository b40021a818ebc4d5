// Lays out what thread traces hold as tables, for the terminal and the HTML page.
#pragma once

#include <vector>

#include "client/analysis/report_tables.h"
#include "client/thread_trace/inspection.h"

namespace rocprofd::thread_trace {

// Tells a stream from the others, in a few words.
std::string TitleOf(const InspectedStream& stream);

// The streams, at most `max_rows` of them unless that is 0, and then the tokens and counters of
// all. Nothing for an empty inspection.
std::vector<analysis::Section> Describe(const Inspection& inspection, size_t max_rows);

std::array<uint64_t, kTokenTypes> TokensOfAll(const Inspection& inspection);

}  // namespace rocprofd::thread_trace
