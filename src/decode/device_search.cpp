#include <ATen/ops/empty.h>

#include <deque>
#include <numeric>

#include "nlptrain/comm/stop.h"
#include "nlptrain/ops/gpu_backend.h"
#include "nlptrain/ops/gpu_launch.h"
#include "nlptrain/ops/tensors.h"
#include "searches.h"

namespace nlptrain::decode {
namespace {

using ops::gpu::pointer_to;

class DeviceSearch {
 public:
  DeviceSearch(const Search& search, std::int64_t documents)
      : search_(search),
        kinds_(ops::upload_bytes(
            std::as_bytes(std::span(rules_.vocabulary.kinds, rules_.vocabulary.size)),
            ops::current_device())),
        memory_(kinds_.new_empty({documents, kernels::Beams::bytes(rules_)})),
        are_done_(kinds_.new_zeros({documents}, at::kBool)),
        live_(documents) {
    const at::Tensor header = at::empty({kernels::Beams::header_bytes(rules_)}, at::kByte);
    kernels::Beams(rules_, header.data_ptr()).start();
    memory_.narrow(1, 0, header.numel()).copy_(ops::upload(header, memory_.device()));
    std::iota(live_.begin(), live_.end(), 0);
    device_live_ = ops::index_tensor(live_, memory_);
    step_ = {.joining = documents,
             .tokens = device_live_.new_full({rows()}, rules_.vocabulary.start)};
  }

  std::vector<text::TokenIds> run() {
    // A fixed number, so that the batches of a rerun are the same.
    constexpr std::size_t kStepsAhead = 2;
    std::vector<bool> ended(live_.size());
    for (std::int64_t position = 0; drop(ended); ++position) {
      comm::throw_if_stop_requested();
      step_.positions.assign(rows(), position);
      advance(search_.step(step_));
      step_.joining = 0;
      news_.push_back({ops::start_download(are_done_), ops::mark_now()});
      // The model may have no positions for steps past the last.
      const std::size_t ahead = position + 1 < rules_.max_length ? kStepsAhead : 0;
      for (; news_.size() > ahead; news_.pop_front()) {
        news_.front().arrival->wait();
        const bool* flags = news_.front().are_done.const_data_ptr<bool>();
        ended.assign(flags, flags + ended.size());
      }
    }
    return results();
  }

 private:
  struct News {
    at::Tensor are_done;
    std::unique_ptr<ops::Mark> arrival;
  };

  [[nodiscard]] std::int64_t rows() const { return std::ssize(live_) * rules_.beams; }

  // Returns whether any document is left.
  bool drop(const std::vector<bool>& ended) {
    step_.parents.clear();
    for (std::int64_t row = 0; row < rows(); ++row) {
      if (!ended[live_[row / rules_.beams]]) step_.parents.push_back(row);
    }
    if (std::erase_if(live_, [&](std::int64_t document) { return ended[document]; }) == 0)
      return true;
    if (live_.empty()) return false;
    device_live_ = ops::index_tensor(live_, memory_);
    const at::Tensor kept = ops::index_tensor(step_.parents, memory_);
    step_.tokens = step_.tokens.index_select(0, kept);
    step_.device_parents = step_.device_parents.index_select(0, kept);
    return true;
  }

  void advance(const ops::Logits& logits) {
    kernels::gpu::Searches searches{rules_, pointer_to<std::byte>(memory_),
                                    pointer_to<const std::int64_t>(device_live_)};
    searches.rules.vocabulary.kinds = pointer_to<const TokenKind>(kinds_);
    const at::Tensor allowed = logits.all().log_softmax(1, at::kFloat);
    ops::gpu::launch(kernels::gpu::BanTokens{searches, pointer_to<float>(allowed), allowed.size(1)},
                     {rows(), allowed.size(1)});
    const auto [values, tokens] = search_.best_of(allowed);
    step_.tokens = tokens.new_empty({rows()});
    step_.device_parents = tokens.new_empty({rows()});
    ops::gpu::launch(
        kernels::gpu::AdvanceBeams{
            .searches = searches,
            .offers = {pointer_to<const float>(values), pointer_to<const std::int64_t>(tokens),
                       tokens.size(1)},
            .parents = pointer_to<std::int64_t>(step_.device_parents),
            .tokens = pointer_to<std::int64_t>(step_.tokens),
            .are_done = pointer_to<bool>(are_done_)},
        {std::ssize(live_), rules_.max_length});
  }

  [[nodiscard]] std::vector<text::TokenIds> results() const {
    const at::Tensor on_host = ops::start_download(
        memory_.narrow(1, 0, kernels::Beams::result_bytes(rules_)).contiguous());
    ops::mark_now()->wait();
    std::vector<text::TokenIds> outputs;
    outputs.reserve(on_host.size(0));
    for (const at::Tensor& document : on_host.unbind(0))
      outputs.push_back(search_.result_in(document.data_ptr()));
    return outputs;
  }

  const Search& search_;
  const kernels::SearchRules& rules_ = search_.rules;
  at::Tensor kinds_;
  at::Tensor memory_;
  at::Tensor are_done_;
  std::vector<std::int64_t> live_;  // As far as the host knows.
  at::Tensor device_live_;
  Step step_;
  std::deque<News> news_;
};

}  // namespace

std::vector<text::TokenIds> search_on_device(const Search& search, std::int64_t documents) {
  return DeviceSearch(search, documents).run();
}

}  // namespace nlptrain::decode
