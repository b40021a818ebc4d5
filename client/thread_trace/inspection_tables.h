// Lays out what thread traces hold as tables, for the terminal and the HTML page.
#pragma once

#include <vector>

#include "client/analysis/section.h"
#include "client/thread_trace/inspection.h"

namespace rocprofd::thread_trace {

// Tells a stream from the others, in a few words.
std::string TitleOf(const InspectedStream& stream);

// Returns a table of the streams, with at most `max_rows` rows unless that is 0, and then tables of
// the tokens and counters of all. An empty inspection has no tables.
std::vector<analysis::Section> Describe(const Inspection& inspection, size_t max_rows);

}  // namespace rocprofd::thread_trace
