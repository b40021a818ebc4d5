#include "client/cli/captures/annotate_json.h"

#include <fmt/core.h>

#include "base/text.h"

namespace rocprofd::cli {
namespace {

std::string HexText(uint64_t number) { return fmt::format("{:#x}", number); }

Json CostJson(const analysis::Cost& cost, CostKind kind) {
  if (kind == CostKind::kThreadTrace) {
    return {{"hits", cost.hits},
            {"latency_cycles", cost.latency_cycles},
            {"stall_cycles", cost.stall_cycles},
            {"idle_cycles", cost.idle_cycles}};
  }
  Json json = {{"samples", cost.samples}};
  for (const auto& [reason, count] : cost.stalls) json["stalls"][std::string(reason)] = count;
  return json;
}

Json SourceLineJson(const analysis::Location& location, const analysis::Cost& cost, CostKind kind) {
  Json json = CostJson(cost, kind);
  json.update({{"file", ValidUtf8(location.file)}, {"line", location.line}});
  return json;
}

Json InstructionJson(const analysis::Location& location, const analysis::Cost& cost,
                     CostKind kind) {
  Json json = SourceLineJson(location, cost, kind);
  json.update({{"address", HexText(location.address)},
               {"offset", HexText(location.offset)},
               {"instruction", location.instruction}});
  json["frames"] = ListOf(location.frames, [&](const analysis::Frame& frame) {
    const std::string_view name =
        frame.function.empty() ? std::string_view(location.function->name()) : frame.function;
    return Json{
        {"function", ValidUtf8(name)}, {"file", ValidUtf8(frame.file)}, {"line", frame.line}};
  });
  return json;
}

// The text counts loops from 1.
Json LoopNumberJson(std::optional<size_t> loop) { return loop ? Json(*loop + 1) : Json(); }

}  // namespace

Json AnnotatedKernelJson(const analysis::HotSpots::Kernel& kernel, CostKind kind) {
  Json json = {{"name", ValidUtf8(kernel.function->name())},
               {"mangled_name", ValidUtf8(kernel.function->mangled_name())},
               {"code_object", ValidUtf8(kernel.instructions[0].location->code_object)}};
  json.update(CostJson(kernel, kind));
  json["instructions"] = ListOf(kernel.instructions, [&](const analysis::HotSpots::Spot& spot) {
    return InstructionJson(*spot.location, spot, kind);
  });
  json["lines"] = ListOf(kernel.lines, [&](const analysis::HotSpots::Spot& spot) {
    return SourceLineJson(*spot.location, spot, kind);
  });
  return json;
}

Json ListingJson(const analysis::Listing& listing, CostKind kind, analysis::SourceFiles& sources) {
  auto offset_of = [&](size_t row) { return HexText(listing.rows[row].location->offset); };
  Json rows = ListOf(listing.rows, [&](const analysis::Listing::Row& row) {
    const analysis::Location& location = *row.location;
    Json json = InstructionJson(location, row.cost ? *row.cost : analysis::Cost(), kind);
    json["text"] = ValidUtf8(sources.LineOf(location.file, location.line));
    json["target"] = row.target ? Json(offset_of(*row.target)) : Json();
    json["loop"] = LoopNumberJson(row.loop);
    return json;
  });
  Json loops = Json::array();
  for (const analysis::Listing::Loop& loop : listing.loops) {
    Json json = {{"loop", LoopNumberJson(loops.size())},
                 {"parent", LoopNumberJson(loop.parent)},
                 {"header", offset_of(loop.header)}};
    json.update(CostJson(loop.cost, kind));
    loops.push_back(std::move(json));
  }
  return {{"listing", std::move(rows)}, {"loops", std::move(loops)}};
}

}  // namespace rocprofd::cli
