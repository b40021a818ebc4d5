#include "client/pc_sampling/listing.h"

#include <absl/strings/numbers.h>

#include <algorithm>
#include <ranges>

#include "client/pc_sampling/loops.h"

namespace rocprofd::analysis {
namespace {

// A branch's operand is a signed 16-bit count of dwords from the instruction after it.
std::optional<uint64_t> BranchTargetOf(const Location& location) {
  const std::string& text = location.instruction;
  int operand = 0;
  if (!(text.starts_with("s_branch ") || text.starts_with("s_cbranch_")) ||
      !absl::SimpleAtoi(text.substr(text.rfind(' ') + 1), &operand)) {
    return std::nullopt;
  }
  return location.address + location.size + int64_t{4} * static_cast<int16_t>(operand);
}

bool FallsThrough(const Location& location) {
  constexpr std::string_view kNever[] = {"s_branch ", "s_endpgm", "s_setpc_", "s_set_pc_"};
  return std::ranges::none_of(
      kNever, [&](std::string_view start) { return location.instruction.starts_with(start); });
}

std::vector<Listing::Row> RowsOf(const HotSpots::Kernel& kernel, Symbolizer& symbolizer) {
  std::map<std::pair<uint64_t, const Location*>, const Cost*> costs;
  for (const Location* location : symbolizer.InstructionsOf(*kernel.function))
    costs[{location->address, location}] = nullptr;
  for (const HotSpots::Spot& spot : kernel.instructions)
    costs[{spot.location->address, spot.location}] = &spot;
  std::vector<Listing::Row> rows;
  rows.reserve(costs.size());
  for (const auto& [place, cost] : costs) rows.push_back({place.second, cost});
  return rows;
}

}  // namespace

Listing MakeListing(const HotSpots::Kernel& kernel, Symbolizer& symbolizer) {
  Listing listing{RowsOf(kernel, symbolizer)};
  std::vector<Listing::Row>& rows = listing.rows;
  std::vector<Successors> flow;
  flow.reserve(rows.size());
  for (Listing::Row& row : rows) {
    if (const std::optional<uint64_t> address = BranchTargetOf(*row.location)) {
      const auto found = std::ranges::lower_bound(
          rows, *address, {}, [](const Listing::Row& each) { return each.location->address; });
      if (found != rows.end() && found->location->address == *address)
        row.target = found - rows.begin();
    }
    flow.push_back({FallsThrough(*row.location), row.target});
  }

  const LoopNest nest = FindLoops(flow);
  for (const LoopNest::Loop& loop : nest.loops) listing.loops.push_back({loop.header, loop.parent});
  for (size_t index = 0; index < rows.size(); ++index) {
    rows[index].loop = nest.innermost[index];
    if (!rows[index].loop) continue;
    Listing::Loop& loop = listing.loops[*rows[index].loop];
    loop.last_row = index;
    if (rows[index].cost != nullptr) loop.cost += *rows[index].cost;
  }
  for (const Listing::Loop& loop : listing.loops | std::views::reverse) {
    if (!loop.parent) continue;
    Listing::Loop& parent = listing.loops[*loop.parent];
    parent.last_row = std::max(parent.last_row, loop.last_row);
    parent.cost += loop.cost;
  }
  return listing;
}

}  // namespace rocprofd::analysis
