#include "nlptrain/parallel/layer_gatherer.h"

#include <array>
#include <tuple>

#include "nlptrain/comm/stop.h"

namespace nlptrain::parallel {
namespace {

auto place_in_pass(const nn::Traversal& traversal) {
  const auto first = static_cast<std::int64_t>(traversal.first);
  return std::tuple(traversal.is_backward, traversal.is_backward ? -first : first);
}

}  // namespace

LayerGatherer::LayerGatherer(nn::Parameters& parameters, const comm::Communicator& ranks,
                             ops::Collectives& collectives)
    : parameters_(parameters), ranks_(ranks), collectives_(collectives) {
  parameters_.set_supply(this);
}

LayerGatherer::~LayerGatherer() {
  parameters_.set_supply(nullptr);
}

// Only the hosts take part, so no GPU is waited for.
std::optional<nn::Traversal> LayerGatherer::choose(
    const std::optional<nn::Traversal>& wanted) const {
  const nn::Traversal own = wanted.value_or(nn::Traversal());
  const std::array fields{static_cast<double>(own.first), static_cast<double>(own.count),
                          static_cast<double>(own.is_backward)};
  const std::vector<double> all = ranks_.exchange(fields);
  std::optional<nn::Traversal> chosen;
  for (std::size_t i = 0; i < all.size(); i += fields.size()) {
    const nn::Traversal other{static_cast<std::size_t>(all[i]),
                              static_cast<std::size_t>(all[i + 1]), all[i + 2] != 0};
    if (other.count > 0 && (!chosen || place_in_pass(other) < place_in_pass(*chosen)))
      chosen = other;
  }
  return chosen;
}

void LayerGatherer::serve_until(const std::optional<nn::Traversal>& wanted) {
  for (bool is_served = false; !is_served;) {
    end_traversal();
    const std::optional<nn::Traversal> chosen = choose(wanted);
    traversal_ = chosen.value_or(nn::Traversal());
    entered_ = 0;
    is_served = chosen == wanted;
  }
}

const nn::Layer& LayerGatherer::layer_at(std::size_t place) const {
  return parameters_.layers().at(traversal_.first +
                                 (traversal_.is_backward ? traversal_.count - 1 - place : place));
}

void LayerGatherer::gather(std::size_t place) const {
  const nn::Layer& layer = layer_at(place);
  const std::int64_t size = layer.shard.numel();
  layer.whole.narrow(0, ranks_.rank() * size, size).copy_(layer.shard);
  collectives_.all_gather(layer.whole.view(at::kFloat));
}

void LayerGatherer::send_gradients(std::size_t place) const {
  const nn::Layer& layer = layer_at(place);
  if (!traversal_.is_backward || !layer.is_trained) return;
  collectives_.add_shards(layer.whole_gradients, layer.shard_gradients,
                          parameters_.placement().is_reproducible);
}

void LayerGatherer::advance() {
  const std::size_t place = entered_++;
  const bool prefetches = nn::Parameters::layer_slots(!parameters_.device().is_cpu()) > 1;
  if (!prefetches || place == 0) gather(place);
  collectives_.join();
  // On a GPU these two run beside this layer's work, in the slots that it does not use.
  if (prefetches && entered_ < traversal_.count) gather(entered_);
  if (place > 0) send_gradients(place - 1);
  if (traversal_.is_backward && layer_at(place).is_trained) layer_at(place).whole_gradients.zero_();
}

void LayerGatherer::end_traversal() {
  if (traversal_.count == 0) return;
  while (entered_ < traversal_.count) advance();
  send_gradients(entered_ - 1);
  collectives_.join();
}

void LayerGatherer::enter(const nn::Traversal& traversal, std::size_t layer) {
  const std::size_t place = traversal.is_backward ? traversal.first + traversal.count - 1 - layer
                                                  : layer - traversal.first;
  if (traversal != traversal_ || place < entered_) serve_until(traversal);
  while (entered_ <= place) advance();
}

void LayerGatherer::finish() {
  serve_until(std::nullopt);
}

void run_model(nn::Parameters& parameters, const comm::Communicator& ranks,
               const std::function<void()>& work) {
  if (!parameters.placement().shards_layers) {
    work();
    return;
  }
  // Outside training nothing else has a use for a connection.
  std::unique_ptr<ops::Collectives> collectives;
  std::optional<LayerGatherer> own;
  auto* gatherer = dynamic_cast<LayerGatherer*>(parameters.supply());
  if (gatherer == nullptr) {
    collectives = ops::connect(ranks);
    gatherer = &own.emplace(parameters, ranks, *collectives);
  }
  try {
    work();
  } catch (const comm::Stopped&) {
    gatherer->finish();
    throw;
  }
  gatherer->finish();
}

}  // namespace nlptrain::parallel
