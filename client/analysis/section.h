// A Section is a titled table with notes, which both the terminal and the HTML page can show. The
// functions here format its cells. Sections are plain values, and any thread may make one.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/analysis/labels.h"

namespace rocprofd::analysis {

// Cells and notes may hold any bytes, so whoever prints them must escape them.
struct Section {
  std::string title;
  // A heading that starts with '>' is over a column of numbers.
  std::vector<std::string> headings;
  std::vector<std::vector<std::string>> rows;
  std::vector<std::string> notes;

  bool empty() const { return rows.empty() && notes.empty(); }
};

struct TableLimits {
  size_t rows = 0;  // 0 shows all rows.
  // The width of the terminal. Names take what the other cells leave of it, or `name_width` if it
  // is 0.
  size_t columns = 0;
  size_t name_width = kUsualNameWidth;
};

// Replaces the names in one column, by default the last, with labels that fit.
void FitNames(const Labels& labels, const TableLimits& limits, Section& section,
              size_t column = SIZE_MAX);

// The characters of a sparkline, from the lowest value to the highest.
inline constexpr std::string_view kSparkBars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};

// Makes the note "... and 3 more." for rows that a table leaves out.
std::string AndMore(size_t count);

// Tables show the share 0.125 as "12.5%", and sentences round it to a whole percent.
std::string FormatPercent(double share);
std::string WholePercent(double share);

// Formats a share if the unit is "%", and a count if it is empty. Any other unit goes in powers of
// 1000, as data sheets give peaks: "4.10 TB/s".
std::string FormatFigure(double value, std::string_view unit);

// Formats a grid or a workgroup without its trailing ones: "4096x64".
std::string FormatExtents(std::span<const uint32_t, 3> extents);

// Gives a dash for 0 bytes.
std::string SizeOrDash(uint64_t bytes);

// Turns "in_flight" into "in flight".
std::string Spaced(std::string_view identifier);

}  // namespace rocprofd::analysis
