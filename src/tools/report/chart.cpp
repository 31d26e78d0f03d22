#include "chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

namespace nlptrain::report {
namespace {

constexpr double kWidth = 500;
constexpr double kHeight = 250;
constexpr double kLeft = 62;
constexpr double kRight = kWidth - 22;
constexpr double kTop = 10;
constexpr double kBottom = kHeight - 38;

// Okabe and Ito's colours, which colour-blind readers can tell apart.
std::string colour_of(std::size_t index) {
  constexpr std::array kColours{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                "#e69f00", "#56b4e9", "#000000"};
  return kColours[index % kColours.size()];
}

std::string coordinate(double value) {
  return fmt::format("{:.1f}", value);
}

// Round numbers that enclose some values.
class Axis {
 public:
  Axis(double lowest, double highest, double finest) {
    constexpr double kTicks = 5;
    constexpr double kLargest = 1e300;
    lowest = std::clamp(lowest, -kLargest, kLargest);
    highest = std::clamp(highest, -kLargest, kLargest);
    const double size = std::max(std::abs(lowest), std::abs(highest));
    const double span_if_flat = size > 0 ? size / 10 : 1;
    const double span = highest - lowest > 1e-4 * size ? highest - lowest : span_if_flat;
    const double rough = std::max(span / kTicks, finest);
    const double power = std::pow(10, std::floor(std::log10(rough)));
    for (const double multiple : {20, 10, 5, 2, 1}) {
      if (multiple * power >= rough) tick_ = multiple * power;
    }
    first_ = std::floor(lowest / tick_);
    intervals_ = std::max(static_cast<int>(std::ceil(highest / tick_) - first_), 1);
  }

  [[nodiscard]] std::vector<double> ticks() const {
    std::vector<double> values;
    for (int i = 0; i <= intervals_; ++i) values.push_back((first_ + i) * tick_ + 0.0);
    return values;
  }

  [[nodiscard]] std::string place(double value, double from, double to) const {
    return coordinate(std::lerp(from, to, (value / tick_ - first_) / intervals_));
  }

 private:
  double tick_ = 1;
  double first_ = 0;  // In ticks.
  int intervals_ = 1;
};

Axis axis_of(const std::vector<Line>& lines, double Point::* part, double finest) {
  double lowest = std::numeric_limits<double>::infinity();
  double highest = -lowest;
  for (const Line& line : lines) {
    for (const Point& point : line.curve) {
      lowest = std::min(lowest, point.*part);
      highest = std::max(highest, point.*part);
    }
  }
  return {lowest, highest, finest};
}

Markup label(const std::string& x, const std::string& y, const char* anchor,
             const std::string& text) {
  return Markup::element("text", {{"x", x}, {"y", y}, {"dy", "4"}, {"text-anchor", anchor}}, text);
}

Markup grid_of(const Axis& steps, const Axis& values) {
  Markup grid =
      label(coordinate(std::midpoint(kLeft, kRight)), coordinate(kHeight - 8), "middle", "step");
  for (const double value : values.ticks()) {
    const std::string y = values.place(value, kBottom, kTop);
    grid += Markup::element(
        "path", {{"d", fmt::format("M{} {}H{}", kLeft, y, kRight)}, {"stroke", "#e3e7eb"}});
    grid += label(coordinate(kLeft - 6), y, "end", fmt::format("{:g}", value));
  }
  for (const double step : steps.ticks())
    grid += label(steps.place(step, kLeft, kRight), coordinate(kBottom + 14), "middle",
                  fmt::format("{:.0f}", step));
  return grid;
}

Markup drawn(const Line& line, const Axis& steps, const Axis& values) {
  constexpr std::size_t kMostDots = 30;
  std::string points;
  Markup dots;
  for (const Point& point : line.curve) {
    const std::string x = steps.place(point.step, kLeft, kRight);
    const std::string y = values.place(point.value, kBottom, kTop);
    points += fmt::format("{},{} ", x, y);
    if (line.curve.size() > kMostDots) continue;
    dots +=
        Markup::element("circle", {{"cx", x}, {"cy", y}, {"r", "2"}},
                        tag("title", fmt::format("step {:.0f}: {:g}", point.step, point.value)));
  }
  const std::string colour = colour_of(line.colour);
  return Markup::element(
      "g", {{"stroke", colour}, {"fill", colour}, {"stroke-width", "1.5"}, {"opacity", "0.85"}},
      tag("title", line.name) +
          Markup::element("polyline", {{"points", points}, {"fill", "none"}}) + dots);
}

}  // namespace

Markup line_chart(const std::string& title, const std::vector<Line>& lines, bool with_legend) {
  // Lone points say no more than the tables do.
  if (std::ranges::all_of(lines, [](const Line& line) { return line.curve.size() < 2; })) return {};
  const Axis steps = axis_of(lines, &Point::step, 1);
  const Axis values = axis_of(lines, &Point::value, 1e-30);
  Markup picture = grid_of(steps, values);
  Markup legend;
  for (const Line& line : lines) {
    if (line.curve.empty()) continue;
    picture += drawn(line, steps, values);
    if (with_legend) legend += legend_entry(line.name, line.colour);
  }
  const Markup::Attributes frame{{"viewBox", fmt::format("0 0 {} {}", kWidth, kHeight)},
                                 {"role", "img"},
                                 {"aria-label", title}};
  return tag("figure", tag("figcaption", title) + Markup::element("svg", frame, picture) +
                           tag("div", legend, "legend")) +
         "\n";
}

Markup dot_strip(const std::vector<double>& values, double lowest, double highest,
                 std::size_t colour) {
  Markup strip = Markup::element("path", {{"d", "M6 8H194"}, {"stroke", "#d8dde3"}});
  for (const double value : values) {
    const double share = highest > lowest ? (value - lowest) / (highest - lowest) : 0.5;
    strip += Markup::element("circle",
                             {{"cx", coordinate(std::lerp(6, 194, share))},
                              {"cy", "8"},
                              {"r", "4"},
                              {"fill", colour_of(colour)},
                              {"opacity", "0.6"}},
                             tag("title", figure(value)));
  }
  return Markup::element("svg", {{"width", "200"}, {"height", "16"}}, strip);
}

Markup legend_entry(const std::string& name, std::size_t colour) {
  return tag("span", Markup::element("b", {{"style", "color:" + colour_of(colour)}}, "● ") + name);
}

}  // namespace nlptrain::report
