#include <fmt/format.h>

#include "nlptrain/core/strings.h"
#include "nlptrain/tools/bench/benchmark.h"

namespace nlptrain::bench {
namespace {

constexpr double kGiga = 1e9;

double number_at(const Json& report, const char* path) {
  return report.at(Json::json_pointer(path));
}

std::string phase_shares(const Json& report) {
  std::vector<std::string> shares;
  for (const auto& [name, seconds] : report.at("phase_seconds").items()) {
    shares.push_back(fmt::format(
        "{} {:.1f}%", name, 100 * seconds.get<double>() / number_at(report, "/step_seconds/mean")));
  }
  return join(shares, ", ");
}

std::string bandwidths(const Json& report) {
  if (report.at("collectives").at("all_gather").is_null()) return "none on one rank";
  return fmt::format("reduce-scatter {:.2f} GB/s, all-gather {:.2f} GB/s per rank, on {:.1f} MB",
                     number_at(report, "/collectives/reduce_scatter/bytes_per_second") / kGiga,
                     number_at(report, "/collectives/all_gather/bytes_per_second") / kGiga,
                     number_at(report, "/collectives/buffer_bytes") / 1e6);
}

}  // namespace

std::string summarise(const Json& report) {
  const auto at = [&](const char* path) { return number_at(report, path); };
  const Json& hardware = report.at("hardware");
  std::string text;
  const auto add = [&](const char* label, const std::string& figures) {
    text += fmt::format("{:<13}{}\n", label, figures);
  };
  add("Workload", fmt::format("{:.1f}M parameters, {} steps of {} examples and {:.0f} tokens",
                              at("/parameters") / 1e6, at("/steps"), at("/batch_size"),
                              at("/tokens") / at("/steps")));
  add("Hardware",
      fmt::format("{} rank(s) of {} thread(s) on {} node(s), {}", at("/hardware/ranks"),
                  at("/hardware/threads"), at("/hardware/nodes"),
                  hardware.at(hardware.contains("gpu") ? "gpu" : "processor").get<std::string>()));
  add("Throughput", fmt::format("{:.0f} tokens/s, {:.2f} examples/s", at("/tokens_per_second"),
                                at("/examples_per_second")));
  add("Step",
      fmt::format("median {:.4g} s, p90 {:.4g} s, slowest {:.4g} s", at("/step_seconds/p50"),
                  at("/step_seconds/p90"), at("/step_seconds/max")));
  add("Phases", phase_shares(report));
  add("Arithmetic",
      fmt::format("{:.1f} GFLOP/s, {:.0f}% of the matrix rate ({:.1f} GFLOP/s per rank)",
                  at("/flops_per_second") / kGiga, 100 * at("/fraction_of_matrix_rate"),
                  at("/matrix/flops_per_second") / kGiga));
  add("Collectives", bandwidths(report));
  add("Peak memory",
      fmt::format("{:.2f} GiB on the largest rank", at("/peak_memory_bytes") / 0x1p30));
  return text;
}

}  // namespace nlptrain::bench
