#include <algorithm>

#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/ops/device.h"
#include "nlptrain/ops/tensors.h"
#include "prompts.h"

namespace nlptrain::tasks::lm {
namespace {

class Fillings final : public PromptSplit {
 public:
  Fillings(const Context& context, const DataConfig& config, const models::LanguageModel& model,
           const text::Tokenizer& tokenizer, text::TokenId mask, std::int64_t window)
      : PromptSplit(context, config, tokenizer,
                    [&](const std::string& text, data::Counts& counts) {
                      text::TokenIds ids = tokenizer.encode(text);
                      if (std::ssize(ids) > window)
                        throw InputError("the text has {} tokens, and the model reads {}",
                                         ids.size(), window);
                      counts["without_mask"] = std::ranges::count(ids, mask) == 0 ? 1 : 0;
                      return ids;
                    }),
        model_(model),
        tokenizer_(tokenizer),
        mask_(mask) {
    if (const std::int64_t plain = counts()["without_mask"]; plain > 0)
      log::warn("{} text(s) have no {}, and stay as they are", plain, tokenizer.token(mask));
  }

  [[nodiscard]] std::vector<Json> predict(const data::Indices& examples) const override {
    const auto batch = std::make_shared<data::Packed>();
    for (const std::int64_t example : examples) batch->append(ids(example));
    std::vector<std::int64_t> rows;
    for (std::int64_t row = 0; row < batch->tokens(); ++row) {
      if (batch->ids[row] == mask_) rows.push_back(row);
    }
    const nn::Input input = model_.collate({batch}, rows).to(ops::current_device());
    const at::Tensor logits = ops::on_host(model_.output().logits(model_(input)));

    if (!logits.isfinite().all().item<bool>()) throw Error("the model's output is not a number");
    std::vector<Json> predictions(examples.size(), Json::array());
    for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
      const auto sequence =
          std::ranges::upper_bound(batch->offsets, rows[i]) - batch->offsets.begin() - 1;
      predictions[sequence].push_back(candidates_of(logits[i]));
    }
    return predictions;
  }

  // `prediction` is the text with each mask's likeliest token in its place.
  [[nodiscard]] Json present(std::int64_t example, const Json& prediction) const override {
    const std::string text = prompt(example);
    const std::vector<std::string_view> parts = split(text, tokenizer_.token(mask_));
    std::string filled(parts.front());
    for (std::size_t i = 1; i < parts.size(); ++i)
      filled.append(prediction.at(i - 1).front()["token"].get<std::string>()).append(parts[i]);
    return {{"index", example}, {"prediction", filled}, {"masks", prediction}};
  }

 private:
  [[nodiscard]] Json candidates_of(const at::Tensor& logits) const {
    constexpr std::int64_t kShown = 5;
    const auto [probabilities, best] = logits.softmax(0)
                                           .narrow(0, 0, tokenizer_.size())
                                           .topk(std::min<std::int64_t>(kShown, tokenizer_.size()));
    Json candidates = Json::array();
    for (std::int64_t i = 0; i < best.size(0); ++i) {
      const std::string token = tokenizer_.decode({best[i].item<text::TokenId>()});
      candidates.push_back(
          {{"token", trim(token)}, {"probability", probabilities[i].item<double>()}});
    }
    return candidates;
  }

  const models::LanguageModel& model_;
  const text::Tokenizer& tokenizer_;
  text::TokenId mask_;
};

}  // namespace

std::unique_ptr<train::Split> make_fillings(const Context& context, const DataConfig& config,
                                            const models::LanguageModel& model,
                                            const text::Tokenizer& tokenizer, text::TokenId mask,
                                            std::int64_t window) {
  return std::make_unique<Fillings>(context, config, model, tokenizer, mask, window);
}

}  // namespace nlptrain::tasks::lm
