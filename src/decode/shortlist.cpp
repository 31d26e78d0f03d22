#include "shortlist.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>

#include "nlptrain/ops/tensors.h"

namespace nlptrain::decode {

std::int64_t Shortlister::mask_row(const Allowance& allowance, at::Device device) {
  const auto [entry, is_new] = rows_.try_emplace(allowance, std::ssize(rows_));
  if (!is_new) return entry->second;
  const at::Tensor mask = at::empty({1, std::ssize(rules_.kinds)}, at::kFloat);
  text::TokenId token = 0;
  for (float& value : ops::floats_of(mask))
    value = allowance.admits(token++, rules_) ? 0 : kImpossible;
  const at::Tensor uploaded = ops::upload(mask, device);
  masks_ = masks_.defined() ? at::cat({masks_, uploaded}, 0) : uploaded;
  return entry->second;
}

Shortlister::Shortlist Shortlister::operator()(const at::Tensor& log_probabilities,
                                               const std::vector<Beams*>& searches) {
  const std::int64_t vocabulary = std::ssize(rules_.kinds);
  std::vector<std::int64_t> mask_rows;
  std::vector<std::int64_t> repeats;
  for (const Beams* search : searches) {
    for (std::int64_t beam = 0; beam < beams_; ++beam) {
      for (const text::TokenId token : search->repeats(beam))
        repeats.push_back(std::ssize(mask_rows) * vocabulary + token);
      mask_rows.push_back(mask_row(search->allowance(beam), log_probabilities.device()));
    }
  }
  const at::Tensor allowed = masks_.index_select(0, ops::index_tensor(mask_rows, masks_))
                                 .add_(log_probabilities.narrow(1, 0, vocabulary));
  if (!repeats.empty())
    allowed.view(-1).index_fill_(0, ops::index_tensor(repeats, allowed), kImpossible);
  const auto [values, tokens] = allowed.topk(std::min(searches.front()->wanted(), vocabulary));
  const auto [rising, order] = tokens.cpu().sort(1);
  return {values.cpu().gather(1, order).contiguous(), rising.contiguous()};
}

}  // namespace nlptrain::decode
