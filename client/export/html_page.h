// A page that needs no other file and runs no script. The export that builds it owns it, on one
// thread.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/analysis/section.h"

namespace rocprofd::exporters {

// Only the sources that implement HtmlPage need to escape text themselves.
std::string EscapeHtml(std::string_view text_untrusted);

// The page escapes all text that it is given.
class HtmlPage {
 public:
  // One line of a chart over time.
  struct Strip {
    std::string label;
    std::vector<double> values;  // From 0 to 1.
    std::string summary;
  };

  // One line of a chart of stacked bars.
  struct Bar {
    std::string label;
    std::vector<double> parts;
    std::string summary;
    bool stands_out = false;
  };

  // Kernels by their FLOP/s and their FLOPs for each byte. All its numbers are above 0.
  struct Roofline {
    struct Roof {
      double value;
      std::string label;
    };
    struct Point {
      double intensity;
      double flops;
      size_t colour;
      std::string label, detail;
    };

    Roof bandwidth;
    std::vector<Roof> roofs;  // The lowest first. There is at least one.
    std::vector<Point> points;
    std::vector<std::string> colours;  // What each stands for; up to three.
  };

  HtmlPage(std::string_view title, std::string_view subtitle);

  void AddAlert(std::string_view text);
  void AddFinding(std::string_view text);
  void AddHeading(std::string_view text);
  void AddSubheading(std::string_view text);
  // `ticks` are spread evenly from the left edge to the right.
  void AddStrips(const std::vector<Strip>& strips, const std::vector<std::string>& ticks);
  // `legend` names the parts, of which there may be up to three.
  void AddBars(const std::vector<Bar>& bars, const std::vector<std::string>& legend);
  void AddRoofline(const Roofline& plot);
  void AddTable(const analysis::Section& section);
  // Adds a heading and a table, unless the section is empty.
  void AddSection(const analysis::Section& section);

  std::string Finish() &&;

 private:
  static std::string Legend(const std::vector<std::string>& colours);
  void AddChartRow(std::string_view label, std::string_view drawing, std::string_view summary,
                   bool stands_out);

  std::string html_;
};

}  // namespace rocprofd::exporters
