#include "../generator.h"
#include "nlptrain/ops/tensors.h"
#include "window_split.h"

namespace nlptrain::tasks::lm {
namespace {

// A window is of the tokens to predict. The model reads those one earlier.
class CausalSplit final : public WindowSplit {
 public:
  CausalSplit(const models::LanguageModel& model, std::vector<TextStream> streams,
              const WindowPlan& plan)
      : WindowSplit(model, std::move(streams), plan, {.length = plan.length, .stride = plan.stride},
                    /*skipped=*/1) {}

  [[nodiscard]] std::int64_t tokens(std::int64_t example) const override {
    return window(example).end - window(example).begin;
  }
  [[nodiscard]] std::int64_t labels(std::int64_t example) const override {
    return window(example).end - window(example).first_new;
  }

  [[nodiscard]] train::Batch collate(const data::Indices& examples,
                                     const train::EpochKey& key) const override {
    const auto batch = std::make_shared<data::Packed>();
    models::Tokens read{batch};
    std::vector<std::int64_t> rows;
    std::vector<std::int64_t> next_tokens;
    for (const std::int64_t example : examples) {
      const auto [begin, first_new, end] = window(example);
      const text::TokenIds ids = stream(example).ids(begin - 1, end);
      batch->append(std::span(ids).first(end - begin), train::key_of(key, example));
      std::ranges::move(stream(example).spellings(begin - 1, end - 1),
                        std::back_inserter(read.spellings));
      next_tokens.insert(next_tokens.end(), ids.end() - (end - first_new), ids.end());
      for (std::int64_t row = batch->tokens() - (end - first_new); row < batch->tokens(); ++row)
        rows.push_back(row);
    }
    return {.inputs = {model().collate(read, rows)},
            .targets = {ops::index_tensor(next_tokens)},
            .labelling = train::Labelling::kOfRows};
  }

 private:
  // The likeliest continuation, of the length that the text goes on for.
  [[nodiscard]] Json sample(std::int64_t example) const override {
    constexpr std::int64_t kLongestPart = 32;
    const TextStream& text = stream(example);
    const std::int64_t part = std::min(kLongestPart, (tokens(example) + 1) / 2);
    const std::int64_t first = window(example).begin - 1;
    Draft draft{example, text.ids(first, first + part), text.spellings(first, first + part)};
    const std::string prompt = text.tokenizer().decode(draft.ids);
    Generator(model(), text.tokenizer(), {.max_length = part}, {}, 2 * part, /*seed=*/0)
        .complete({&draft, 1}, {});
    return {{"prompt", prompt},
            {"prediction", text.tokenizer().decode({draft.ids.begin() + part, draft.ids.end()})},
            {"reference", text.tokenizer().decode(text.ids(first + part, first + 2 * part))}};
  }
};

}  // namespace

std::unique_ptr<train::Split> make_causal_split(const models::LanguageModel& model,
                                                std::vector<TextStream> streams,
                                                const WindowPlan& plan) {
  return std::make_unique<CausalSplit>(model, std::move(streams), plan);
}

}  // namespace nlptrain::tasks::lm
