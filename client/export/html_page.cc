#include "client/export/html_page.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "client/analysis/distribution.h"

namespace rocprofd::exporters {
namespace {

constexpr char kHead[] = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --faint: #8882; --quiet: #808890; --alert: #d9480f; }
body { font: 14px/1.45 system-ui, sans-serif; margin: 24px auto; max-width: 1280px; padding: 0 16px; }
h1 { font-size: 22px; margin: 0; }
h2 { font-size: 16px; margin: 26px 0 8px; }
h3 { font-size: 14px; margin: 14px 0 2px; overflow-wrap: anywhere; }
p { margin: 6px 0; overflow-wrap: anywhere; }
th, .quiet { color: var(--quiet); font-size: 12px; font-weight: normal; }
.alert, .finding { background: var(--faint); border-left: 4px solid #3578c8; padding: 6px 12px; }
.alert { border-color: var(--alert); }
.chart { align-items: center; display: grid; gap: 3px 12px; grid-template-columns: 400px 1fr 125px;
         margin-bottom: 10px; }
.label { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.out { color: var(--alert); font-weight: bold; }
svg { background: var(--faint); display: block; fill: #3578c8; height: 22px; width: 100%; }
.bar { display: flex; height: 14px; }
.part0 { background: #3578c8; } .part1 { background: #e0a030; } .part2 { background: #8886; }
.key { display: inline-block; height: 9px; margin: 0 5px 0 14px; width: 9px; }
.ticks { display: flex; justify-content: space-between; }
.roofline { display: grid; gap: 12px; grid-template-columns: minmax(0, 860px) 1fr; }
.roofline svg { background: none; fill: currentColor; font-size: 12px; height: auto; }
.roofline ol { margin: 0; overflow-wrap: anywhere; }
.grid { stroke: #8884; } .roof { stroke: var(--quiet); stroke-width: 2; }
.dot0 { fill: #3578c8; } .dot1 { fill: #e0a030; } .dot2 { fill: #888; }
.mark { fill: white; font-size: 11px; font-weight: bold; text-anchor: middle; }
table { border-collapse: collapse; width: 100%; }
th, td { border-bottom: 1px solid var(--faint); padding: 3px 8px; text-align: left; }
td { overflow-wrap: anywhere; }
.number { font-variant-numeric: tabular-nums; text-align: right; white-space: nowrap; width: 1%; }
</style>
)";

std::string StepChart(const std::vector<double>& values) {
  std::string outline = "M0 100";
  for (const double value : values) outline += fmt::format("V{:.0f}h1", 100 * (1 - value));
  return fmt::format(
      R"(<svg viewBox="0 0 {} 100" preserveAspectRatio="none"><path d="{}V100z"/></svg>)",
      std::max<size_t>(values.size(), 1), outline);
}

}  // namespace

std::string EscapeHtml(std::string_view text_untrusted) {
  return absl::StrReplaceAll(Printable(text_untrusted),
                             {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
}

HtmlPage::HtmlPage(std::string_view title, std::string_view subtitle)
    : html_(fmt::format("{0}<title>{1}</title>\n<h1>{1}</h1>\n<p>{2}</p>\n", kHead,
                        EscapeHtml(title), EscapeHtml(subtitle))) {}

void HtmlPage::AddAlert(std::string_view text) {
  html_ += fmt::format("<p class=alert>{}</p>\n", EscapeHtml(text));
}

void HtmlPage::AddFinding(std::string_view text) {
  html_ += fmt::format("<p class=finding>{}</p>\n", EscapeHtml(text));
}

void HtmlPage::AddHeading(std::string_view text) {
  html_ += fmt::format("<h2>{}</h2>\n", EscapeHtml(text));
}

void HtmlPage::AddSubheading(std::string_view text) {
  html_ += fmt::format("<h3>{}</h3>\n", EscapeHtml(text));
}

std::string HtmlPage::Legend(const std::vector<std::string>& colours) {
  std::string keys;
  for (size_t i = 0; i < colours.size(); ++i) {
    keys += fmt::format(R"(<span class="key part{}"></span>{})", i, EscapeHtml(colours[i]));
  }
  return fmt::format("<div class=quiet>{}</div>", keys);
}

void HtmlPage::AddChartRow(std::string_view label, std::string_view drawing,
                           std::string_view summary, bool stands_out) {
  html_ += fmt::format(
      "<div class=\"label{0}\" title=\"{1}\">{1}</div>{2}<div class=\"{0}\">{3}</div>\n",
      stands_out ? " out" : "", EscapeHtml(label), drawing, EscapeHtml(summary));
}

void HtmlPage::AddStrips(const std::vector<Strip>& strips, const std::vector<std::string>& ticks) {
  html_ += "<div class=chart>\n";
  for (const Strip& strip : strips)
    AddChartRow(strip.label, StepChart(strip.values), strip.summary, false);
  std::string axis;
  for (const std::string& tick : ticks) axis += fmt::format("<span>{}</span>", EscapeHtml(tick));
  AddChartRow("", fmt::format(R"(<div class="ticks quiet">{}</div>)", axis), "", false);
  html_ += "</div>\n";
}

void HtmlPage::AddBars(const std::vector<Bar>& bars, const std::vector<std::string>& legend) {
  double longest = 0;
  for (const Bar& bar : bars)
    longest = std::max(longest, std::reduce(bar.parts.begin(), bar.parts.end()));
  html_ += "<div class=chart>\n";
  for (const Bar& bar : bars) {
    std::string parts;
    for (size_t i = 0; i < bar.parts.size(); ++i) {
      parts += fmt::format(R"(<div class=part{} style="width: {:.2f}%"></div>)", i,
                           100 * analysis::Share(bar.parts[i], longest));
    }
    AddChartRow(bar.label, fmt::format("<div class=bar>{}</div>", parts), bar.summary,
                bar.stands_out);
  }
  if (!legend.empty()) AddChartRow("", Legend(legend), "", false);
  html_ += "</div>\n";
}

void HtmlPage::AddTable(const analysis::Section& section) {
  auto add_row = [&](std::string_view tag, const std::vector<std::string>& cells) {
    html_ += "<tr>";
    for (size_t i = 0; i < cells.size(); ++i) {
      const bool is_number = section.headings[i].starts_with('>');
      html_ += fmt::format("<{0}{1}>{2}</{0}>", tag, is_number ? " class=number" : "",
                           EscapeHtml(cells[i].substr(is_number && tag == "th" ? 1 : 0)));
    }
    html_ += "</tr>\n";
  };
  if (!section.rows.empty()) {
    html_ += "<table>\n";
    add_row("th", section.headings);
    for (const auto& row : section.rows) add_row("td", row);
    html_ += "</table>\n";
  }
  for (const std::string& note : section.notes)
    html_ += fmt::format("<p>{}</p>\n", EscapeHtml(note));
}

void HtmlPage::AddSection(const analysis::Section& section) {
  if (section.empty()) return;
  AddHeading(section.title);
  AddTable(section);
}

std::string HtmlPage::Finish() && { return std::move(html_) + "</html>\n"; }

}  // namespace rocprofd::exporters
