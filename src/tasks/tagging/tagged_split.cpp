#include "tagged_split.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "examples.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/core/unicode.h"
#include "nlptrain/data/slicing.h"
#include "nlptrain/metrics/bootstrap.h"
#include "nlptrain/metrics/entities.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::tasks::tagging {
namespace {

using token_level::Window;

// The positions, in an ascending list of tokens, of those that the window owns.
std::pair<std::int64_t, std::int64_t> owned_in(const text::TokenIds& tokens, const Window& window) {
  return {std::ranges::lower_bound(tokens, window.first_owned) - tokens.begin(),
          std::ranges::lower_bound(tokens, window.end_owned) - tokens.begin()};
}

double probability_of(std::span<const float> logits, std::int64_t tag) {
  double sum = 0;
  for (const double logit : logits) sum += std::exp(logit - logits[tag]);
  return 1 / sum;
}

// A prediction is [each word's output, its probability].
class TaggedSplit final : public token_level::WindowSplit {
 public:
  TaggedSplit(const SplitContext& context, const std::string& name, data::PreparedSplit prepared,
              metrics::TagScheme scheme)
      : WindowSplit(context.model, std::move(prepared), /*is_by_window=*/name == "train"),
        context_(context),
        scheme_(scheme) {
    for (std::int64_t text = 0; text < cache().size(); ++text) {
      const std::vector<Window> windows = windows_of(text);
      // Most texts have one window, and then need not be read.
      const text::TokenIds labelled =
          windows.size() > 1 ? cache().tokens(kLabelledTokens, text)
                             : text::TokenIds(cache().token_count(kLabelledTokens, text));
      std::vector<WindowSize> sizes;
      for (const Window& window : windows) {
        const auto [first, end] = owned_in(labelled, window);
        sizes.push_back(
            {static_cast<std::int32_t>(rows_of(window)), static_cast<std::int32_t>(end - first)});
      }
      add_text(sizes);
    }
  }

  [[nodiscard]] train::Profile profile() const override {
    std::map<std::string, std::int64_t> counts;
    for (std::int64_t text = 0; text < cache().size(); ++text) {
      for (const metrics::Entity& entity :
           metrics::entities_of(tags_of(text).value_or(metrics::Tags())))
        ++counts[entity.type];
    }
    return {.lengths = {{"text", lengths_in(kTokens)}}, .labels = counts};
  }
  void digest_inputs(const data::DigestConsumer& consume) const override {
    data::digest_examples(cache(), kTokens, consume);
  }

  [[nodiscard]] Json present(std::int64_t example, const Json& prediction) const override {
    const Json facts = facts_of(example);
    Json line = {{"index", facts["index"]},
                 {"tokens", words_of(example)},
                 {"prediction", predicted_tags(prediction)}};
    if (facts["is_raw"] == true) line["entities"] = entities_in(example, prediction);
    return line;
  }

  [[nodiscard]] Json cells(std::int64_t example, const Json& prediction) const override {
    return {{"prediction", join(predicted_tags(prediction), " ")},
            {"entities", to_line(entities_in(example, prediction))}};
  }

  [[nodiscard]] train::NativeForm native_form() const override { return {".conll"}; }

  // CoNLL's columns, but for new raw text a line of its entities.
  [[nodiscard]] std::string native_line(std::int64_t example,
                                        const Json& prediction) const override {
    if (context_.purpose == Purpose::kPredict && facts_of(example)["is_raw"] == true)
      return to_line(entities_in(example, prediction));
    std::string lines;
    const metrics::Tags tags = predicted_tags(prediction);
    auto tag = tags.begin();
    for (std::string word : words_of(example)) {
      std::ranges::replace_if(word, is_ascii_space, ' ');
      lines += word + "\t" + *tag++ + "\n";
    }
    return lines;
  }

  [[nodiscard]] std::string kept_cells(std::int64_t example) const override {
    return facts_of(example)["kept"];
  }
  [[nodiscard]] Json reference(std::int64_t example) const override {
    return facts_of(example)["tags"];
  }

  [[nodiscard]] Json score(const data::Indices& examples,
                           const std::vector<Json>& predictions) const override {
    metrics::EntityScores total;
    return count(examples, predictions, total).empty() ? Json::object() : total.scores();
  }

  [[nodiscard]] Json intervals(const std::vector<Json>& predictions) const override {
    metrics::EntityScores total;
    const std::vector<metrics::TagCounts> items =
        count(data::first_indices(size()), predictions, total);
    return metrics::bootstrap_intervals(std::ssize(items), metrics::rescorer_by_sums(items));
  }

  [[nodiscard]] Json baseline() const override {
    std::map<std::string, std::int64_t> counts;
    for (std::int64_t text = 0; text < cache().size(); ++text) {
      for (const std::string& tag : tags_of(text).value_or(metrics::Tags())) ++counts[tag];
    }
    if (counts.empty()) return {};
    const std::string commonest =
        std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
    metrics::EntityScores scores;
    metrics::TagCounts total;
    for (std::int64_t text = 0; text < cache().size(); ++text) {
      if (const auto tags = tags_of(text))
        total += scores.add(metrics::Tags(tags->size(), commonest), *tags);
    }
    Json baseline = {{"name", "commonest tag"}};
    baseline.update(total.scores());
    return baseline;
  }

 private:
  [[nodiscard]] const text::Framing& framing() const { return model().tokenizer().framing(); }
  [[nodiscard]] std::int64_t markers() const {
    return std::ssize(framing().before) + std::ssize(framing().after);
  }
  [[nodiscard]] std::int64_t rows_of(const Window& window) const {
    return std::max<std::int64_t>(markers() + window.end - window.begin, 1);
  }
  [[nodiscard]] std::vector<Window> windows_of(std::int64_t text) const {
    return token_level::windows_over(cache().token_count(kTokens, text),
                                     model().max_length() - markers(), model().stride());
  }
  [[nodiscard]] Json facts_of(std::int64_t text) const {
    return Json::parse(cache().text(kFactsText, text));
  }
  [[nodiscard]] std::optional<metrics::Tags> tags_of(std::int64_t text) const {
    const Json tags = reference(text);
    return tags.is_null() ? std::nullopt : std::optional(tags.get<metrics::Tags>());
  }

  [[nodiscard]] std::vector<std::string> words_of(std::int64_t text) const {
    const std::string whole = cache().text(kText, text);
    const text::TokenIds offsets = cache().tokens(kOffsets, text);
    std::vector<std::string> words;
    for (std::size_t at = 0; at < offsets.size(); at += 2)
      words.push_back(whole.substr(offsets[at], offsets[at + 1] - offsets[at]));
    return words;
  }

  [[nodiscard]] metrics::Tags predicted_tags(const Json& prediction) const {
    metrics::Tags tags;
    for (const std::size_t output : prediction[0]) tags.push_back(context_.tags.names()[output]);
    return metrics::converted(tags, context_.tags.scheme(), scheme_);
  }

  [[nodiscard]] Json entities_in(std::int64_t text, const Json& prediction) const {
    const std::string whole = cache().text(kText, text);
    const std::vector<std::size_t> positions = character_positions(whole);
    const text::TokenIds offsets = cache().tokens(kOffsets, text);
    Json entities = Json::array();
    for (const auto& [first, end, type] : metrics::entities_of(predicted_tags(prediction))) {
      double sum = 0;
      for (std::size_t word = first; word < end; ++word) sum += prediction[1][word].get<double>();
      const text::TokenId begin = offsets[2 * first];
      const text::TokenId last = offsets[2 * end - 1];
      entities.push_back({{"start", positions[begin]},
                          {"end", positions[last]},
                          {"label", type},
                          {"text", whole.substr(begin, last - begin)},
                          {"score", sum / static_cast<double>(end - first)}});
    }
    return entities;
  }

  std::vector<metrics::TagCounts> count(const data::Indices& examples,
                                        const std::vector<Json>& predictions,
                                        metrics::EntityScores& total) const {
    std::vector<metrics::TagCounts> items;
    for (std::size_t i = 0; i < examples.size(); ++i) {
      if (const auto tags = tags_of(examples[i]))
        items.push_back(total.add(predicted_tags(predictions[i]), *tags));
    }
    return items;
  }

  // The targets are the labelled words' rows, and then their outputs or the CRF's indices.
  [[nodiscard]] train::Batch collate_parts(const std::vector<Part>& parts,
                                           token_level::WindowPacker& packer) const override {
    std::vector<std::int64_t> rows;
    std::vector<std::vector<std::int64_t>> chains;
    std::vector<std::int64_t> outputs;
    for (const Part& part : parts) {
      const text::TokenIds labelled = cache().tokens(kLabelledTokens, part.text);
      const text::TokenIds targets = cache().tokens(kTargets, part.text);
      const std::vector<Window> windows = windows_of(part.text);
      const std::int64_t offset = cache().token_offsets(kTokens)[part.text];
      for (std::int64_t at = part.first; at < part.end; ++at) {
        const Window& window = windows[at];
        const std::int64_t row = packer.add(
            nullptr, cache().token_range(kTokens, offset + window.begin, offset + window.end),
            part.number + at - part.first);
        const auto [first, end] = owned_in(labelled, window);
        for (std::int64_t word = first; word < end; ++word)
          rows.push_back(row + labelled[word] - window.begin);
        std::ranges::copy(chains.emplace_back(targets.begin() + first, targets.begin() + end),
                          std::back_inserter(outputs));
      }
    }
    if (context_.crf == nullptr)
      return {.targets = {ops::index_tensor(rows), ops::index_tensor(outputs).unsqueeze(1)}};
    auto [widths, indices] = models::Crf::Chains::of(chains, std::ssize(context_.tags.names()));
    indices.insert(indices.begin(), ops::index_tensor(rows));
    return {.targets = std::move(indices), .sizes = std::move(widths)};
  }

  [[nodiscard]] at::Tensor loss_of(const at::Tensor& logits,
                                   const train::Batch& batch) const override {
    const at::Tensor words = logits.index_select(0, batch.targets[0]);
    if (context_.crf == nullptr)
      return words.log_softmax(1).gather(1, batch.targets[1]).sum().neg();
    return context_.crf->loss(words,
                              {batch.sizes, {batch.targets.begin() + 1, batch.targets.end()}});
  }

  [[nodiscard]] std::optional<models::Crf::Decoder> crf_decoder() const {
    if (context_.crf == nullptr) return std::nullopt;
    metrics::Tags names = context_.tags.names();
    names.emplace_back(metrics::kOutside);
    return models::Crf::Decoder(*context_.crf, [&](std::int64_t before, std::int64_t tag) {
      return metrics::may_follow(names[before], names[tag], context_.tags.scheme());
    });
  }

  // A word is tagged by its first token, in the window that owns that.
  [[nodiscard]] std::vector<Json> decode(const data::Indices& texts,
                                         const at::Tensor& logits) const override {
    const std::int64_t width = logits.size(1);
    const std::span<const float> values = ops::floats_of(logits);
    const std::optional<models::Crf::Decoder> decoder = crf_decoder();
    std::vector<Json> predictions;
    std::int64_t row = std::ssize(framing().before);
    for (const std::int64_t text : texts) {
      const text::TokenIds words = cache().tokens(kFirstTokens, text);
      std::vector<std::span<const float>> emissions;
      for (const Window& window : windows_of(text)) {
        const auto [first, end] = owned_in(words, window);
        for (std::int64_t word = first; word < end; ++word)
          emissions.push_back(values.subspan((row + words[word] - window.begin) * width, width));
        row += rows_of(window);
      }
      std::vector<std::int64_t> path =
          decoder ? decoder->best_path(emissions) : std::vector<std::int64_t>();
      std::vector<double> probabilities;
      for (const std::span<const float> scores : emissions) {
        if (!decoder) path.push_back(std::ranges::max_element(scores) - scores.begin());
        probabilities.push_back(probability_of(scores, path[probabilities.size()]));
      }
      predictions.push_back(Json::array({Json(path), Json(probabilities)}));
    }
    return predictions;
  }

  SplitContext context_;
  metrics::TagScheme scheme_;
};

}  // namespace

std::unique_ptr<train::Split> make_tagged_split(const SplitContext& context,
                                                const std::string& name,
                                                data::PreparedSplit prepared,
                                                metrics::TagScheme scheme) {
  return std::make_unique<TaggedSplit>(context, name, std::move(prepared), scheme);
}

}  // namespace nlptrain::tasks::tagging
