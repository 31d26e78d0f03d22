#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>

#include <algorithm>
#include <map>

#include "nlptrain/comm/stop.h"
#include "nlptrain/core/parallel.h"
#include "nlptrain/ops/device.h"
#include "nlptrain/ops/tensors.h"
#include "searches.h"

namespace nlptrain::decode {
namespace {

struct LiveDocument {
  std::int64_t number;
  std::int64_t place;  // In the previous step.
  at::Tensor memory;
};

// What one row may generate.
struct RowRules {
  kernels::Allowance allowance;
  std::vector<std::int64_t> repeats;
};

// Applies the rules where the log-probabilities are, so that only a few numbers for each beam cross
// from a GPU to the host.
class TokenMasks {
 public:
  explicit TokenMasks(const kernels::Vocabulary& vocabulary) : vocabulary_(vocabulary) {}

  at::Tensor allowed_of(const at::Tensor& log_probabilities, const std::vector<RowRules>& rows) {
    std::vector<std::int64_t> mask_rows;
    std::vector<std::int64_t> repeats;
    for (const RowRules& row : rows) {
      for (const std::int64_t token : row.repeats)
        repeats.push_back(std::ssize(mask_rows) * vocabulary_.size + token);
      mask_rows.push_back(mask_row(row.allowance, log_probabilities.device()));
    }
    at::Tensor allowed = masks_.index_select(0, ops::index_tensor(mask_rows, masks_))
                             .add_(log_probabilities.narrow(1, 0, vocabulary_.size));
    if (!repeats.empty())
      allowed.view(-1).index_fill_(0, ops::index_tensor(repeats, allowed), ops::kImpossible);
    return allowed;
  }

 private:
  std::int64_t mask_row(const kernels::Allowance& allowance, at::Device device) {
    const auto [entry, is_new] = rows_.try_emplace(
        {allowance.end, allowance.word_starts, allowance.other_pieces}, std::ssize(rows_));
    if (!is_new) return entry->second;
    const at::Tensor mask = at::empty({1, vocabulary_.size}, at::kFloat);
    std::int64_t token = 0;
    for (float& value : ops::floats_of(mask))
      value = allowance.admits(token++, vocabulary_) ? 0 : ops::kImpossible;
    const at::Tensor uploaded = ops::upload(mask, device);
    masks_ = masks_.defined() ? at::cat({masks_, uploaded}, 0) : uploaded;
    return entry->second;
  }

  const kernels::Vocabulary& vocabulary_;
  std::map<std::array<bool, 3>, std::int64_t> rows_;
  at::Tensor masks_;  // One row per allowance met so far: 0 or minus infinity per token.
};

class HostSearch {
 public:
  explicit HostSearch(const Search& search) : search_(search) {}

  std::vector<text::TokenIds> run(std::int64_t documents, std::int64_t at_once) {
    std::vector<text::TokenIds> outputs(documents);
    std::int64_t started = 0;
    std::int64_t places = 0;
    while (started < documents || !live_.empty()) {
      comm::throw_if_stop_requested();
      const std::int64_t joining = std::min(documents - started, at_once - std::ssize(live_));
      for (std::int64_t i = 0; i < joining; ++i) {
        live_.push_back(
            {started++, places + i, at::empty({kernels::Beams::bytes(rules_)}, at::kByte)});
        beams_of(live_.back()).start();
      }
      advance(shortlist(search_.step(next_step(joining))));
      places = std::ssize(live_);
      std::erase_if(live_, [&](const LiveDocument& document) {
        if (!beams_of(document).progress().is_done) return false;
        outputs[document.number] = search_.result_in(document.memory.data_ptr());
        return true;
      });
    }
    return outputs;
  }

 private:
  [[nodiscard]] kernels::Beams beams_of(const LiveDocument& document) const {
    return {rules_, document.memory.data_ptr()};
  }

  Step next_step(std::int64_t joining) {
    Step step{.joining = joining};
    std::vector<std::int64_t> tokens;
    std::int64_t place = 0;
    for (LiveDocument& document : live_) {
      const kernels::Beams beams = beams_of(document);
      for (std::int64_t beam = 0; beam < rules_.beams; ++beam) {
        step.parents.push_back(document.place * rules_.beams + beams.parent(beam));
        step.positions.push_back(beams.progress().length);
        tokens.push_back(beams.last_token(beam));
      }
      document.place = place++;
    }
    step.tokens = ops::upload(ops::index_tensor(tokens), ops::current_device());
    return step;
  }

  ops::Shortlist shortlist(const ops::Logits& logits) {
    std::vector<RowRules> rows;
    for (const LiveDocument& document : live_) {
      const kernels::Beams beams = beams_of(document);
      for (std::int64_t beam = 0; beam < rules_.beams; ++beam) {
        RowRules& row = rows.emplace_back(beams.allowance(beam));
        beams.ban_repeats(beam, [&](std::int64_t token) { row.repeats.push_back(token); });
      }
    }
    if (logits.states.is_cpu() && !search_.renormalises) {
      return ops::shortlist(logits, rules_.wanted(), [&](std::int64_t row, std::int64_t token) {
        return rows[row].allowance.admits(token, rules_.vocabulary) &&
               std::ranges::count(rows[row].repeats, token) == 0;
      });
    }
    const auto [values, tokens] =
        search_.best_of(masks_.allowed_of(logits.all().log_softmax(1, at::kFloat), rows));
    return {values.cpu(), tokens.cpu()};
  }

  void advance(const ops::Shortlist& offered) const {
    const std::int64_t count = offered.tokens.size(1);
    parallel_each(std::ssize(live_), [&](std::int64_t place) {
      const std::int64_t first = place * rules_.beams * count;
      const kernels::Beams beams = beams_of(live_[place]);
      beams.advance({offered.log_probabilities.const_data_ptr<float>() + first,
                     offered.tokens.const_data_ptr<std::int64_t>() + first, count});
      beams.extend();
    });
  }

  const Search& search_;
  const kernels::SearchRules& rules_ = search_.rules;
  TokenMasks masks_{rules_.vocabulary};
  std::vector<LiveDocument> live_;
};

}  // namespace

std::vector<text::TokenIds> search_on_host(const Search& search, std::int64_t documents,
                                           std::int64_t at_once) {
  return HostSearch(search).run(documents, at_once);
}

}  // namespace nlptrain::decode
