#include "nlptrain/comm/thread_layout.h"

#include <fmt/ranges.h>
#include <sched.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <thread>

#include "nlptrain/core/log.h"
#include "nlptrain/core/system.h"

namespace nlptrain::comm {
namespace {

// Hardware threads of one core share its vector units, so a second one adds nothing.
CoreSet cores_of_this_thread() {
  cpu_set_t mask;
  if (::sched_getaffinity(0, sizeof mask, &mask) != 0) return {0};
  CoreSet cores;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &mask)) continue;
    std::ifstream siblings(
        fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu));
    int first = 0;
    cores.insert(siblings >> first ? first : cpu);
  }
  return cores;
}

// The cores the job could use if unbound. A scratch thread asks for all, and the kernel trims that
// to the job's allocation.
CoreSet cores_of_job() {
  CoreSet cores;
  std::thread([&] {
    cpu_set_t all;
    CPU_ZERO(&all);
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) CPU_SET(cpu, &all);
    ::sched_setaffinity(0, sizeof all, &all);
    cores = cores_of_this_thread();
  }).join();
  return cores;
}

std::vector<CoreSet> exchange_cores(const Communicator& node, const CoreSet& own) {
  std::vector<double> mask(CPU_SETSIZE);
  for (const int core : own) mask[core] = 1;
  const std::vector<double> masks = node.exchange(mask);
  std::vector<CoreSet> cores(node.size());
  for (std::size_t i = 0; i < masks.size(); ++i) {
    if (masks[i] != 0) cores[i / CPU_SETSIZE].insert(static_cast<int>(i % CPU_SETSIZE));
  }
  return cores;
}

std::optional<int> threads_from_environment() {
  const std::string text = environment_variable("OMP_NUM_THREADS").value_or("");
  int threads = 0;
  std::from_chars(text.data(), text.data() + text.size(), threads);
  return threads > 0 ? std::optional(threads) : std::nullopt;
}

std::string describe(const CoreSet& cores) {
  std::vector<std::string> ranges;
  for (auto core = cores.begin(); core != cores.end();) {
    const int first = *core;
    int last = first;
    for (++core; core != cores.end() && *core == last + 1; ++core) last = *core;
    ranges.push_back(first == last ? fmt::to_string(first) : fmt::format("{}-{}", first, last));
  }
  return fmt::to_string(fmt::join(ranges, ","));
}

void warn_of_idle_cores(const std::vector<CoreSet>& cores_by_rank) {
  // Without a launcher a narrow mask is the user's own doing.
  if (!environment_variable("PMIX_RANK")) return;
  CoreSet bound;
  for (const CoreSet& cores : cores_by_rank) bound.insert(cores.begin(), cores.end());
  std::size_t available = cores_of_job().size();
  if (const auto quota = processor_quota()) {
    available = std::min(available, static_cast<std::size_t>(*quota));
  }
  const std::size_t per_rank = available / cores_by_rank.size();
  if (bound.size() >= per_rank * cores_by_rank.size()) return;
  log::warn(
      "the ranks on {} are bound to {} of its {} cores and the rest are idle; give mpirun "
      "--map-by slot:PE={} or --bind-to none",
      host_name(), bound.size(), available, per_rank);
}

}  // namespace

int fair_thread_count(const std::vector<CoreSet>& cores_by_rank, int rank) {
  double share = 0;
  for (const int core : cores_by_rank[rank]) {
    share += 1.0 / static_cast<double>(std::ranges::count_if(
                       cores_by_rank, [&](const CoreSet& cores) { return cores.contains(core); }));
  }
  constexpr double kRounding = 1e-6;
  return std::max(1, static_cast<int>(share + kRounding));
}

ThreadLayout plan_threads(const Communicator& ranks, std::optional<int> requested) {
  const auto node = ranks.split_by_node();
  const CoreSet own = cores_of_this_thread();
  const std::vector<CoreSet> cores_by_rank = exchange_cores(*node, own);

  int fair = fair_thread_count(cores_by_rank, node->rank());
  if (const auto quota = processor_quota()) {
    fair = std::clamp(static_cast<int>(*quota / node->size()), 1, fair);
  }
  const int threads = requested.value_or(threads_from_environment().value_or(fair));

  constexpr std::size_t kRanksListed = 16;
  const auto lines = ranks.gather(fmt::format("rank {} of {} on {}: {} thread{} on cores {}",
                                              ranks.rank(), ranks.size(), host_name(), threads,
                                              threads == 1 ? "" : "s", describe(own)));
  for (std::size_t i = 0; i < std::min(lines.size(), kRanksListed); ++i) log::info("{}", lines[i]);
  if (lines.size() > kRanksListed) log::info("and {} more ranks", lines.size() - kRanksListed);
  if (threads > fair) {
    log::warn("{} threads per rank, but a rank has only {} core(s) to itself: this will be slow",
              threads, fair);
  }
  if (ranks.is_root()) warn_of_idle_cores(cores_by_rank);
  return {.threads = threads, .ranks_on_node = node->size()};
}

}  // namespace nlptrain::comm
