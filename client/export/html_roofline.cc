// Draws a roofline as SVG, with both axes logarithmic.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "client/export/html_page.h"

namespace rocprofd::exporters {
namespace {

constexpr double kWidth = 860, kHeight = 480;
constexpr double kLeft = 96, kRight = kWidth - 32, kTop = 12, kBottom = kHeight - 44;
constexpr double kRadius = 9;
// A point that is further from the roofs than this is drawn at the edge.
constexpr double kMostDecades = 6;

// An axis runs from one power of ten to another.
class Axis {
 public:
  Axis(double least, double most, double first_pixel, double last_pixel)
      : first_(std::floor(std::log10(least))),
        last_(std::ceil(std::log10(most))),
        first_pixel_(first_pixel),
        last_pixel_(last_pixel) {}

  double PixelOf(double value) const {
    const double decade = std::clamp(std::log10(value), first_, last_);
    return std::lerp(first_pixel_, last_pixel_, (decade - first_) / (last_ - first_));
  }
  double least() const { return std::pow(10, first_); }
  std::vector<double> Ticks() const {
    std::vector<double> ticks;
    for (int i = 0; i <= last_ - first_; ++i) ticks.push_back(std::pow(10, first_ + i));
    return ticks;
  }

 private:
  double first_, last_, first_pixel_, last_pixel_;
};

std::string Line(std::string_view style, double x1, double y1, double x2, double y2) {
  return fmt::format(R"(<path class="{}" d="M{:.1f} {:.1f}L{:.1f} {:.1f}"/>)", style, x1, y1, x2,
                     y2);
}

std::string Text(std::string_view anchor, double x, double y, std::string_view text,
                 double degrees = 0) {
  return fmt::format(
      R"svg(<text text-anchor="{}" transform="translate({:.1f} {:.1f}) rotate({:.1f})">{}</text>)svg",
      anchor, x, y, degrees, EscapeHtml(text));
}

std::string Grid(const Axis& x, const Axis& y) {
  std::string svg;
  for (const double tick : x.Ticks()) {
    svg += Line("grid", x.PixelOf(tick), kTop, x.PixelOf(tick), kBottom) +
           Text("middle", x.PixelOf(tick), kBottom + 17, fmt::format("{:g}", tick));
  }
  for (const double tick : y.Ticks()) {
    std::string label = analysis::FormatFigure(tick, "FLOP/s");
    if (const size_t point = label.find('.'); point != label.npos && tick >= 1)
      label.erase(point, label.find(' ') - point);
    svg += Line("grid", kLeft, y.PixelOf(tick), kRight, y.PixelOf(tick)) +
           Text("end", kLeft - 8, y.PixelOf(tick) + 4, label);
  }
  return svg +
         Text("middle", (kLeft + kRight) / 2, kHeight - 6, "FLOPs for each byte of HBM traffic");
}

std::string Roofs(const HtmlPage::Roofline& plot, const Axis& x, const Axis& y) {
  const double bandwidth = plot.bandwidth.value, top = plot.roofs.back().value;
  const double first = std::max(x.least(), y.least() / bandwidth);
  const double x1 = x.PixelOf(first), y1 = y.PixelOf(first * bandwidth);
  const double x2 = x.PixelOf(top / bandwidth), y2 = y.PixelOf(top);
  std::string svg = Line("roof", x1, y1, x2, y2) +
                    Text("middle", (x1 + x2) / 2 - 8, (y1 + y2) / 2 - 12, plot.bandwidth.label,
                         std::atan2(y2 - y1, x2 - x1) * 180 / std::numbers::pi);
  // The lowest roof has its label below it, which leaves room where two roofs are close.
  for (const HtmlPage::Roofline::Roof& roof : plot.roofs) {
    const double height = y.PixelOf(roof.value);
    const bool is_below = &roof == &plot.roofs.front() && plot.roofs.size() > 1;
    svg += Line("roof", x.PixelOf(roof.value / bandwidth), height, kRight, height) +
           Text("end", kRight - 4, height + (is_below ? 15 : -5), roof.label);
  }
  return svg;
}

}  // namespace

void HtmlPage::AddRoofline(const Roofline& plot) {
  const double lowest = plot.roofs.front().value, highest = plot.roofs.back().value;
  const double far = std::pow(10, kMostDecades);
  const double first_ridge = lowest / plot.bandwidth.value,
               last_ridge = highest / plot.bandwidth.value;
  double least_x = first_ridge / 10, most_x = last_ridge, least_y = lowest / 10, most_y = highest;
  for (const Roofline::Point& point : plot.points) {
    least_x = std::clamp(point.intensity, first_ridge / far, least_x);
    if (std::isfinite(point.intensity))
      most_x = std::clamp(point.intensity, most_x, last_ridge * far);
    least_y = std::clamp(point.flops, lowest / far, least_y);
    most_y = std::clamp(point.flops, most_y, highest * far);
  }
  // The room on the right is for the roofs' labels.
  const Axis x(least_x / 1.5, most_x * 10, kLeft, kRight),
      y(least_y / 1.5, most_y * 1.5, kBottom, kTop);

  std::string points, legend;
  for (size_t i = 0; i < plot.points.size(); ++i) {
    const Roofline::Point& point = plot.points[i];
    const std::string label = EscapeHtml(point.label), detail = EscapeHtml(point.detail);
    // The first point is the most important, so it is drawn last, on top of the others.
    points.insert(
        0, fmt::format(R"svg(<g transform="translate({:.1f} {:.1f})"><title>{}: {}</title>)svg"
                       R"(<circle class="dot{}" r="{}"/><text class=mark y=4>{}</text></g>)",
                       x.PixelOf(point.intensity), y.PixelOf(point.flops), label, detail,
                       point.colour, kRadius, i + 1));
    legend += fmt::format("<li>{}<div class=quiet>{}</div></li>\n", label, detail);
  }
  html_ += fmt::format(
      "<div class=roofline><div><svg viewBox=\"0 0 {} {}\">{}\n{}\n{}</svg>\n"
      "{}</div>\n<ol>{}</ol></div>\n",
      kWidth, kHeight, Grid(x, y), Roofs(plot, x, y), points, Legend(plot.colours), legend);
}

}  // namespace rocprofd::exporters
