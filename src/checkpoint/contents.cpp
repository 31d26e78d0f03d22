#include "contents.h"

#include <c10/util/accumulate.h>

#include "checkpoint_file.h"

namespace nlptrain::checkpoint {

Contents::Contents(const nn::Parameters& parameters, optim::Optimizer& optimizer) {
  const auto add = [&](std::string name, parallel::Spread spread, bool is_frozen) {
    names.push_back(std::move(name));
    spreads.push_back(std::move(spread));
    are_frozen.push_back(is_frozen);
  };
  for (const nn::NamedTensor& tensor : parameters.saved_tensors()) {
    parallel::Spread spread = parallel::weights_of(parameters, tensor);
    if (tensor.offset) {
      spread.slices = optimizer.partition().slices({*tensor.offset, tensor.values.numel()},
                                                   parallel::Partition::Buffer::kFlat);
      spread.buffer = parameters.values();
    }
    add(kWeightsGroup + tensor.name, std::move(spread), !tensor.offset);
  }
  const optim::UpdateRule& rule = optimizer.rule();
  for (const optim::Moment moment : {optim::Moment::kFirst, optim::Moment::kSecond}) {
    for (const nn::NamedTensor& tensor : parameters.tensors()) {
      if (!tensor.offset) continue;
      parallel::Spread spread = rule.moment_of(moment, tensor);
      if (!spread.shape.empty())
        add(rule.name_of(moment) + "/" + tensor.name, std::move(spread), false);
    }
  }
}

std::int64_t Contents::bytes() const {
  std::int64_t total = 0;
  for (const parallel::Spread& spread : spreads) total += c10::multiply_integers(spread.shape);
  return total * std::int64_t{sizeof(float)};
}

}  // namespace nlptrain::checkpoint
