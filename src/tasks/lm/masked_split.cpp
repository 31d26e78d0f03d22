#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/ops/device.h"
#include "nlptrain/ops/tensors.h"
#include "window_split.h"

namespace nlptrain::tasks::lm {
namespace {

std::int64_t framing_size(const text::Framing& framing) {
  return std::ssize(framing.before) + std::ssize(framing.after);
}

class MaskedSplit final : public WindowSplit {
 public:
  MaskedSplit(const models::LanguageModel& model, std::vector<TextStream> streams,
              const WindowPlan& plan, const data::Windows& windows, data::Masking masking,
              const text::Framing& framing)
      : WindowSplit(model, std::move(streams), plan, windows, /*skipped=*/0),
        masking_(std::move(masking)),
        framing_(framing) {}

  [[nodiscard]] std::int64_t tokens(std::int64_t example) const override {
    return window(example).end - window(example).begin + framing_size(framing_);
  }

  [[nodiscard]] std::int64_t labels(std::int64_t example) const override {
    return masking_.count(framed(example));
  }

  // Outside training the masks follow from the window alone, so that scores can be compared.
  [[nodiscard]] train::Batch collate(const data::Indices& examples,
                                     const train::EpochKey& key) const override {
    const auto batch = std::make_shared<data::Packed>();
    std::vector<std::int64_t> rows;
    std::vector<std::int64_t> hidden;
    for (const std::int64_t example : examples) {
      text::TokenIds ids = framed(example);
      for (const auto& [position, id] :
           masking_.apply(ids, key.value_or(RandomKey()).with(example).with("masks"))) {
        rows.push_back(batch->tokens() + position);
        hidden.push_back(id);
      }
      batch->append(ids, train::key_of(key, example));
    }
    return {.inputs = {model().collate({batch}, rows)},
            .targets = {ops::index_tensor(hidden)},
            .labelling = train::Labelling::kOfRows};
  }

 private:
  // Its first masked tokens, in the text around them.
  [[nodiscard]] Json sample(std::int64_t example) const override {
    constexpr std::int64_t kLongest = 64;
    const train::Batch batch = collate({example}, {});
    const nn::Input& input = batch.inputs[0];
    const text::Tokenizer& tokenizer = stream(example).tokenizer();
    const at::Tensor logits = model().output().logits(model()(input.to(ops::current_device())));
    const at::Tensor guesses = logits.narrow(1, 0, tokenizer.size()).argmax(1).cpu();
    text::TokenIds whole = framed(example);
    whole.resize(std::min(kLongest, std::ssize(whole)));
    text::TokenIds filled = whole;
    std::vector<std::string> masked;
    for (const text::TokenId id : whole) masked.push_back(tokenizer.token(id));
    for (std::int64_t i = 0; i < guesses.size(0); ++i) {
      const std::int64_t row = input.rows.defined() ? input.rows[i].item<std::int64_t>() : i;
      if (row >= std::ssize(whole)) continue;
      masked[row] = "___";
      filled[row] = guesses[i].item<text::TokenId>();
    }
    return {{"prompt", join(masked, " ")},
            {"prediction", tokenizer.decode(filled)},
            {"reference", tokenizer.decode(whole)}};
  }

  [[nodiscard]] text::TokenIds framed(std::int64_t example) const {
    text::TokenIds ids = stream(example).ids(window(example).begin, window(example).end);
    ids.insert(ids.begin(), framing_.before.begin(), framing_.before.end());
    ids.insert(ids.end(), framing_.after.begin(), framing_.after.end());
    return ids;
  }

  data::Masking masking_;
  const text::Framing& framing_;
};

}  // namespace

std::unique_ptr<train::Split> make_masked_split(const models::LanguageModel& model,
                                                std::vector<TextStream> streams,
                                                const WindowPlan& plan,
                                                const data::Masking& masking,
                                                const text::Framing& framing) {
  const std::int64_t length = plan.length - framing_size(framing);
  if (length < 1)
    throw InputError("data.max_length: {} leaves no room for text beside the special tokens",
                     plan.length);
  const data::Windows windows{.length = length, .stride = length};
  return std::make_unique<MaskedSplit>(model, std::move(streams), plan, windows, masking, framing);
}

}  // namespace nlptrain::tasks::lm
