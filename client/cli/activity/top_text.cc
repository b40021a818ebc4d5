#include "client/cli/activity/top_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

#include "base/text.h"
#include "base/units.h"
#include "client/analysis/labels.h"
#include "client/cli/output.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::cli {
namespace {

using activity::ProcessStatus;
using activity::State;
using activity::TopFrame;
using Lines = std::vector<std::string>;

constexpr size_t kPlainKernels = 20;
constexpr size_t kMaxErrors = 3;
constexpr size_t kMarkerWidth = 32;
constexpr size_t kMinNameWidth = 24;
// The columns before a kernel's name are this wide together.
constexpr size_t kFiguresWidth = 36;

// A table with a first column of hosts if there are several.
class HostTable {
 public:
  HostTable(const TopFrame& frame, Lines headings)
      : has_hosts_(frame.nodes.size() > 1), table_(WithHost("HOST", std::move(headings))) {}

  void AddRow(const activity::NodeAnswer& node, Lines cells) {
    table_.AddRow(WithHost(node.Name(), std::move(cells)));
  }
  Lines ToLines() const { return table_.ToLines(); }

 private:
  Lines WithHost(const std::string& host, Lines cells) const {
    if (has_hosts_) cells.insert(cells.begin(), host);
    return cells;
  }

  bool has_hosts_;
  Table table_;
};

std::string OrDash(bool known, const std::string& text) { return known ? text : "-"; }
std::string Percent(double share) { return fmt::format("{:.1f}%", 100 * share); }
std::string Rate(double rate) { return fmt::format("{:.{}f}", rate, rate < 10 ? 1 : 0); }

Lines Gpus(const TopFrame& frame) {
  HostTable table(frame,
                  {">GPU", "NAME", ">BUSY", ">MEMORY", ">OF", ">POWER", ">TEMP", ">PROCESSES"});
  for (const activity::GpuRow& row : frame.gpus) {
    const v1::GpuUsage& usage = *row.usage;
    table.AddRow(*row.node,
                 {std::to_string(row.gpu->index()), row.gpu->name(),
                  usage.unresponsive()
                      ? "no answer"
                      : OrDash(usage.has_busy_percent(), fmt::format("{}%", usage.busy_percent())),
                  OrDash(usage.has_vram_used_bytes(), FormatSize(usage.vram_used_bytes())),
                  OrDash(usage.has_vram_total_bytes(), FormatSize(usage.vram_total_bytes())),
                  OrDash(usage.has_power_watts(), fmt::format("{:.0f} W", usage.power_watts())),
                  OrDash(usage.has_temperature_celsius(),
                         fmt::format("{:.0f} C", usage.temperature_celsius())),
                  std::to_string(row.processes)});
  }
  return table.ToLines();
}

analysis::Labels LabelKernels(const TopFrame& frame) {
  std::vector<std::string_view> names(frame.kernels.size());
  std::ranges::transform(frame.kernels, names.begin(), &activity::KernelRow::name);
  for (const activity::ProcessRow& row : frame.processes) {
    if (row.status.queue != nullptr) names.emplace_back(row.status.queue->kernel());
  }
  return analysis::Labels(names);
}

std::string DescribeState(const ProcessStatus& status, const analysis::Labels& labels) {
  std::string text(NameOf(status.state));
  std::ranges::replace(text, '_', ' ');
  if (status.state == State::kBystander) return "no GPU work";
  if (status.state == State::kUnseen) text = "some work unseen";
  if (status.state == State::kNotRecorded) {
    if (status.activity->has_work()) return "nothing seen yet";
    return status.process().agent_state() == v1::AGENT_STATE_ABSENT ? "no agent" : "not traced";
  }
  if (status.state == State::kInKernel && !status.queue->kernel().empty()) {
    text = "in " + labels.Of(status.queue->kernel(), kMarkerWidth);
  }
  if (IsTimed(status.state)) {
    text += " for " + FormatDuration(status.TimeInState());
  }
  if (status.Marker().empty()) return text;
  return fmt::format("{}, \"{}\"", text, analysis::ShortName(status.Marker(), kMarkerWidth));
}

Lines Processes(const TopFrame& frame, const analysis::Labels& labels) {
  HostTable table(
      frame, {">PID", ">JOB", ">RANK", ">GPU", ">VRAM", ">TIME", ">KERNELS/S", "COMMAND", "STATE"});
  for (const activity::ProcessRow& row : frame.processes) {
    const auto& [status, load] = row;
    const v1::Process& process = status.process();
    const std::optional<uint32_t> gpu = status.Gpu();
    table.AddRow(*status.node,
                 {std::to_string(process.pid()), OrDash(!process.job().empty(), process.job()),
                  OrDash(process.has_rank(), std::to_string(process.rank())),
                  gpu ? std::to_string(*gpu) : "-",
                  OrDash(row.VramBytes() != 0, FormatSize(row.VramBytes())),
                  load ? Percent(load->share) : "-", load ? Rate(load->calls_per_second) : "-",
                  process.name(), DescribeState(status, labels)});
  }
  return table.ToLines();
}

Lines Kernels(const TopFrame& frame, const analysis::Labels& labels, Screen screen) {
  const size_t width = std::max(screen.columns, kFiguresWidth + kMinNameWidth) - kFiguresWidth;
  Table table({">TIME", ">CALLS/S", ">MEAN", ">PROCS", "KERNEL"});
  for (const auto& [name, load, processes] : frame.kernels) {
    table.AddRow({Percent(load.share), Rate(load.calls_per_second),
                  FormatDuration(static_cast<double>(load.total_ns) / load.calls),
                  std::to_string(processes), labels.Of(name, width)});
  }
  return table.ToLines();
}

Lines Header(const TopFrame& frame, bool is_live) {
  const std::string where = frame.nodes.size() == 1 ? Printable(frame.nodes[0].Name())
                                                    : Counted(frame.nodes.size(), "host");
  Lines lines = {fmt::format("{}  {}  {}, {}{}", FormatTime(abi::ReadNs(CLOCK_REALTIME)), where,
                             Counted(frame.gpus.size(), "GPU"),
                             Counted(frame.processes.size(), "process", "processes"),
                             is_live ? "  (q quits)" : "")};
  size_t errors = 0;
  for (const activity::NodeAnswer& node : frame.nodes) {
    if (node.activity.ok() || (++errors > kMaxErrors && is_live)) continue;
    const std::string host = node.Name().empty() ? "the daemon" : node.Name();
    lines.push_back(
        Printable(fmt::format("No answer from {}: {}", host, MessageOf(node.activity.status()))));
  }
  if (errors > kMaxErrors && is_live)
    lines.push_back("nor from " + Counted(errors - kMaxErrors, "more host"));
  return lines;
}

// Keeps the heading, and says how much is left out.
void Shorten(Lines& table, size_t lines) {
  if (table.size() <= lines) return;
  const size_t left_out = table.size() - lines + 1;
  table.resize(lines);
  if (lines > 1) table.back() = fmt::format("... and {} more", left_out);
}

// Hands the rows out in turn, so that a long table does not push the others off the screen.
void FitTables(std::array<Lines, 3>& tables, size_t rows) {
  std::array<size_t, 3> shares = {};
  for (size_t round = 0, limit = rows; round < limit; ++round) {
    for (size_t i = 0; i < tables.size(); ++i) {
      if (rows == 0 || shares[i] == tables[i].size()) continue;
      ++shares[i];
      --rows;
    }
  }
  for (size_t i = 0; i < tables.size(); ++i) Shorten(tables[i], shares[i]);
}

}  // namespace

Lines TopText(const TopFrame& frame, Screen screen) {
  const bool is_live = screen.rows != 0;
  Lines lines = Header(frame, is_live);
  const analysis::Labels labels = LabelKernels(frame);
  std::array<Lines, 3> tables = {Gpus(frame), Processes(frame, labels),
                                 Kernels(frame, labels, screen)};
  if (is_live) {
    FitTables(tables, screen.rows - std::min(screen.rows, lines.size() + tables.size()));
    for (std::string& line : lines) line = Cut(line, screen.columns);
  } else {
    Shorten(tables.back(), kPlainKernels + 2);  // With the heading and the last line.
  }
  for (const Lines& table : tables) {
    lines.emplace_back();
    for (const std::string& line : table) {
      const std::string shown = is_live ? Cut(line, screen.columns) : line;
      const bool is_bar = is_live && &line == &table.front();
      lines.push_back(is_bar ? fmt::format("\x1b[7m{:<{}}\x1b[m", shown, screen.columns) : shown);
    }
  }
  if (is_live && lines.size() > screen.rows) lines.resize(screen.rows);
  return lines;
}

}  // namespace rocprofd::cli
