#include "client/cli/captures/counters_json.h"

#include "base/text.h"

namespace rocprofd::cli {
namespace {

using analysis::KernelCounts;
using analysis::Roofline;

Json ValueJson(const std::optional<double>& value) { return value ? Json(*value) : Json(); }

Json BoundJson(const std::optional<Roofline>& roofline) {
  const bool is_known = roofline && roofline->bound != analysis::Bound::kUnknown;
  return is_known ? Json(NamesOf(roofline->bound).key) : Json();
}

// Adds the keys of the figures that mix passes to `mixed`.
Json FiguresJson(const Roofline& roofline, Json& mixed) {
  Json json = Json::object();
  for (const analysis::RooflineFigure& figure : analysis::kRooflineFigures) {
    const analysis::Measure& measure = roofline.*figure.measure;
    json[std::string(figure.key)] = ValueJson(measure.value);
    if (measure.mixes_passes) mixed.push_back(figure.key);
  }
  return json;
}

Json IdentityOf(const KernelCounts& kernel) {
  return {{"name", ValidUtf8(kernel.name)}, {"grid", kernel.grid}, {"workgroup", kernel.workgroup}};
}

Json KernelJson(const KernelCounts& kernel) {
  Json json = IdentityOf(kernel), mixed = Json::array();
  json["model"] = kernel.model;
  json["calls"] = kernel.dispatches;
  json["mean_ns"] = ValueJson(kernel.mean_ns);
  json["values"] = Json::object();
  for (const analysis::NamedMeasure& measure : kernel.values) {
    json["values"][measure.name] = ValueJson(measure.value);
    if (measure.mixes_passes) mixed.push_back(measure.name);
  }
  if (kernel.roofline) {
    json["roofline"] = FiguresJson(*kernel.roofline, mixed);
    json["roofline"]["bound"] = BoundJson(kernel.roofline);
  }
  json["mixes_passes"] = mixed;
  return json;
}

Json GpuJson(const analysis::GpuCounts& gpu) {
  Json json = {{"gpu", gpu.gpu->index()},
               {"model", gpu.model},
               {"intervals", gpu.intervals},
               {"counted_ns", gpu.counted_ns},
               {"values", Json::object()}};
  Json mixed = Json::array();
  for (const analysis::CounterSeries& series : gpu.series) {
    json["values"][series.name] = {{"per_second", series.is_total},
                                   {"mean", ValueJson(series.value)},
                                   {"min", IfKnown(series.value.has_value(), series.min)},
                                   {"max", IfKnown(series.value.has_value(), series.max)},
                                   {"over_time", ListOf(series.bins, ValueJson)}};
    if (series.mixes_passes) mixed.push_back(series.name);
  }
  if (gpu.roofline) json["roofline"] = FiguresJson(*gpu.roofline, mixed);
  json["mixes_passes"] = mixed;
  return json;
}

Json ModelJson(const analysis::GpuModel& model) {
  return {{"name", model.gpu->name()},
          {"vector_flops_per_s", model.peaks.vector_flops},
          {"matrix_flops_per_s", model.peaks.matrix_flops},
          {"hbm_bytes_per_s", model.peaks.hbm_bytes},
          {"l2_bytes_per_s", model.peaks.l2_bytes},
          {"l1_bytes_per_s", model.peaks.l1_bytes}};
}

}  // namespace

Json CountersJson(const analysis::CaptureView& view, const analysis::CounterReport& report) {
  Json left_out = Json::object();
  for (const auto& [reason, passes] : report.left_out) left_out[std::string(reason)] = passes;
  return {{"kernels", ListOf(report.kernels, KernelJson)},
          {"gpus", ListOf(report.gpus, GpuJson)},
          {"models", ListOf(report.models, ModelJson)},
          {"left_out", left_out},
          {"plans", ListOf(view.reader().session().counting().plans(), JsonOf)}};
}

Json CountsChangeJson(const analysis::CountsChange& change) {
  auto side = [&](const KernelCounts& kernel, double analysis::CountsChange::Figure::*value) {
    Json json = IdentityOf(kernel);
    json["bound"] = BoundJson(kernel.roofline);
    json["values"] = Json::object();
    for (const auto& figure : change.figures)
      json["values"][std::string(figure.key)] = figure.*value;
    return json;
  };
  Json mixed = Json::array();
  for (const auto& figure : change.figures) {
    if (figure.mixes_passes) mixed.push_back(figure.key);
  }
  return {{"before", side(*change.before, &analysis::CountsChange::Figure::before)},
          {"after", side(*change.after, &analysis::CountsChange::Figure::after)},
          {"mixes_passes", mixed}};
}

}  // namespace rocprofd::cli
