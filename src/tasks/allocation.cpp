#include "allocation.h"

#include <new>

#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/system.h"
#include "nlptrain/train/plan.h"

namespace nlptrain::tasks {
namespace {

constexpr std::string_view kRemedy =
    "run fewer ranks per node, ask for more memory, or choose a smaller model (model.pretrained, "
    "or model.layers, model.width and model.ff)";

// Linux grants more memory than it has, and later kills the job without a word.
void require_room(double bytes_per_rank, int ranks_on_node) {
  const double needed = bytes_per_rank * ranks_on_node;
  const auto limit = static_cast<double>(memory_limit_bytes());
  if (needed <= limit) return;
  throw Error(
      "out of memory: on {} rank(s) the model needs at least {:.2f} GiB, and the node has {:.2f} "
      "GiB for this job; {}",
      ranks_on_node, needed / 0x1p30, limit / 0x1p30, kRemedy);
}

}  // namespace

void allocate_weights(const Context& context, nn::Parameters& parameters) {
  const int ranks = context.ranks.size();
  const int ranks_on_node = context.ranks.split_by_node()->size();
  const bool is_on_host = parameters.device().is_cpu();
  comm::on_all(context.ranks, [&] {
    if (is_on_host)
      require_room(static_cast<double>(parameters.count()) * sizeof(float), ranks_on_node);
    try {
      parameters.allocate(ranks);
    } catch (const std::bad_alloc&) {
      throw Error("out of memory for the model's weights; {}", kRemedy);
    }
    if (is_on_host && context.purpose == Purpose::kTrain && !context.is_dry_run)
      require_room(
          static_cast<double>(train::Footprint(parameters, context.optimizer).per_rank(ranks)),
          ranks_on_node);
  });
}

}  // namespace nlptrain::tasks
