#include "client/cli/captures/listing_text.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "client/cli/output.h"

namespace rocprofd::cli {
namespace {

using analysis::Listing;

// A run of instructions without a cost is folded if it is longer than this, but for its ends.
constexpr size_t kLongestUnfoldedRun = 40;
constexpr size_t kRowsBesideFold = 4;
constexpr size_t kSourceTextWidth = 120;

std::string ShortSource(const analysis::Frame& frame) {
  return fmt::format("{}:{}", frame.file.substr(frame.file.rfind('/') + 1), frame.line);
}

std::vector<std::string> ListingHeadings(CostKind kind) {
  std::vector<std::string> headings = CostHeadings(kind);
  headings.insert(headings.end(), {">OFFSET", "CODE"});
  return headings;
}

class ListingTable {
 public:
  ListingTable(const Listing& listing, const analysis::Cost& whole, CostKind kind,
               analysis::SourceFiles& sources)
      : listing_(listing),
        whole_(whole),
        kind_(kind),
        sources_(sources),
        table_(ListingHeadings(kind)),
        was_opened_(listing.loops.size()) {}

  // Rows are added in order. Those that are skipped are folded.
  void Add(size_t index) {
    const Listing::Row& row = listing_.rows[index];
    std::vector<size_t> loops;
    for (auto loop = row.loop; loop; loop = listing_.loops[*loop].parent) loops.push_back(*loop);
    std::ranges::reverse(loops);
    CloseLoops(std::ranges::mismatch(open_loops_, loops).in1 - open_loops_.begin(), index);
    if (index != next_row_) {
      AddNote(fmt::format("... {} where no wave was seen; --top 0 shows them",
                          Counted(index - next_row_, "instruction")));
    }
    while (open_loops_.size() < loops.size()) OpenLoop(loops[open_loops_.size()]);
    AddSource(*row.location);
    AddCode(row.cost, fmt::format("{:#x}", row.location->offset), "    " + TextOf(row));
    next_row_ = index + 1;
  }

  void Print() {
    CloseLoops(0, listing_.rows.size());
    table_.Print();
  }

 private:
  void AddCode(const analysis::Cost* cost, const std::string& offset, const std::string& text) {
    std::string bars;
    for (size_t depth = 0; depth < open_loops_.size(); ++depth) bars += "| ";
    std::vector<std::string> cells = CostCells(kind_, cost, whole_);
    cells.insert(cells.end(), {offset, bars + text});
    table_.AddRow(cells);
  }

  void AddNote(const std::string& text) {
    AddCode(nullptr, "", text);
    last_source_.clear();
  }

  void OpenLoop(size_t loop) {
    AddNote(was_opened_[loop]
                ? fmt::format("+- loop {}, continued", loop + 1)
                : fmt::format("+- loop {}: {}", loop + 1,
                              DescribeCost(kind_, listing_.loops[loop].cost, whole_)));
    was_opened_[loop] = true;
    open_loops_.push_back(loop);
  }

  void CloseLoops(size_t kept, size_t index) {
    while (open_loops_.size() > kept) {
      const size_t loop = open_loops_.back();
      open_loops_.pop_back();
      AddNote(listing_.loops[loop].last_row < index
                  ? fmt::format("+- end of loop {}", loop + 1)
                  : fmt::format("+- loop {} continues below", loop + 1));
    }
  }

  void AddSource(const analysis::Location& location) {
    if (location.frames.empty()) return;
    const analysis::Frame& own = location.frames[location.own_frame];
    std::string text = SourceTextOf(location, sources_, kSourceTextWidth);
    if (own.line != 0) text = ShortSource(own) + (text.empty() ? "" : "  ") + text;
    if (location.own_frame + 1 < location.frames.size()) {
      text += fmt::format("  ({}, inlined at {})", own.function,
                          ShortSource(location.frames[location.own_frame + 1]));
    }
    if (text != last_source_) AddCode(nullptr, "", text);
    last_source_ = text;
  }

  std::string TextOf(const Listing::Row& row) const {
    const analysis::Location& location = *row.location;
    std::string text = location.instruction.empty() ? "?" : location.instruction;
    if (row.target)
      text += fmt::format("  ; to {:#x}", listing_.rows[*row.target].location->offset);
    // The function of a header that the user's line calls.
    if (location.own_frame != 0)
      text += fmt::format("  ; in {}", location.frames[location.own_frame - 1].function);
    return text;
  }

  const Listing& listing_;
  const analysis::Cost& whole_;
  const CostKind kind_;
  analysis::SourceFiles& sources_;
  Table table_;
  std::vector<size_t> open_loops_;  // The outermost first.
  std::vector<bool> was_opened_;
  size_t next_row_ = 0;
  std::string last_source_;
};

}  // namespace

void PrintListing(const Listing& listing, const analysis::Cost& whole, CostKind kind, bool folds,
                  analysis::SourceFiles& sources) {
  ListingTable table(listing, whole, kind, sources);
  const std::vector<Listing::Row>& rows = listing.rows;
  for (size_t start = 0, end = 0; start < rows.size(); start = end) {
    end = start + 1;
    while (rows[start].cost == nullptr && end < rows.size() && rows[end].cost == nullptr) ++end;
    const bool is_folded = folds && end - start > kLongestUnfoldedRun;
    for (size_t index = start; index < end; ++index) {
      if (!is_folded || index < start + kRowsBesideFold || index >= end - kRowsBesideFold)
        table.Add(index);
    }
  }
  table.Print();
}

}  // namespace rocprofd::cli
