#pragma once

#include <functional>
#include <optional>

#include "nlptrain/comm/communicator.h"
#include "nlptrain/nn/parameters.h"
#include "nlptrain/ops/collectives.h"

namespace nlptrain::parallel {

/// While it lives, a sharded model can run, as in ZeRO stage 3: each layer is gathered just before
/// it is used, and its gradients are added to their owners' shards just after.
///
/// Ranks need not do the same work. Before each traversal of a stack all say which they want, and
/// all take part in the one that is chosen, with zeros for gradients if it is not theirs. Those
/// that come earlier in a training pass are chosen first, so ranks that each make one stay
/// together.
class LayerGatherer final : public nn::LayerSupply {
 public:
  LayerGatherer(nn::Parameters& parameters, const comm::Communicator& ranks,
                ops::Collectives& collectives);
  LayerGatherer(const LayerGatherer&) = delete;
  LayerGatherer& operator=(const LayerGatherer&) = delete;
  ~LayerGatherer() override;

  void enter(const nn::Traversal& traversal, std::size_t layer) override;

  /// Serves the other ranks until they have called this too.
  void finish();

 private:
  // Nothing if no rank wants any.
  [[nodiscard]] std::optional<nn::Traversal> choose(
      const std::optional<nn::Traversal>& wanted) const;
  void serve_until(const std::optional<nn::Traversal>& wanted);
  [[nodiscard]] const nn::Layer& layer_at(std::size_t place) const;
  void gather(std::size_t place) const;
  void send_gradients(std::size_t place) const;
  void advance();
  void end_traversal();

  nn::Parameters& parameters_;
  const comm::Communicator& ranks_;
  ops::Collectives& collectives_;
  nn::Traversal traversal_;  // Of no layers if there is none.
  std::size_t entered_ = 0;
};

/// Runs `work`, in which this rank may run the model as often as it likes, or not at all. `work`
/// may be `comm::Stopped`, and must not communicate otherwise. Collective.
void run_model(nn::Parameters& parameters, const comm::Communicator& ranks,
               const std::function<void()>& work);

}  // namespace nlptrain::parallel
