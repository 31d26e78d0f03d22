#include "question_split.h"

#include <algorithm>

#include "answers.h"
#include "examples.h"
#include "nlptrain/core/unicode.h"
#include "nlptrain/data/slicing.h"
#include "nlptrain/metrics/bootstrap.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::tasks::qa {
namespace {

using token_level::Window;

std::int64_t count_of(const data::TokenCache& questions, const std::string& tally) {
  return data::Counts(questions.counts())[tally];
}

// A prediction is the best span, as {"prediction", "start", "end", "score", "margin"}. Whether it
// is given depends on the threshold, which may be picked later.
class QuestionSplit final : public token_level::WindowSplit {
 public:
  QuestionSplit(const SplitContext& context, const std::string& name, data::PreparedSplit prepared)
      : WindowSplit(context.model, std::move(prepared), /*is_by_window=*/name == "train"),
        context_(context),
        is_version_2_(has_unanswerable(cache())),
        picks_threshold_(name == "valid" && is_version_2_ && context.threshold.may_be_picked()),
        // Exports hide a test split's answers as empty lists.
        hides_answers_(name == "test" && count_of(cache(), "without_answer") > 0 &&
                       !is_version_2_) {
    for (std::int64_t question = 0; question < cache().size(); ++question) {
      std::vector<WindowSize> sizes;
      for (const Window& window : windows_of(question)) {
        const std::int64_t tokens =
            model().max_length() - room_for(question) + window.end - window.begin;
        sizes.push_back({static_cast<std::int32_t>(tokens), is_labelled(question) ? 1 : 0});
      }
      add_text(sizes);
    }
  }

  [[nodiscard]] train::Profile profile() const override {
    return {.lengths = {{"question", lengths_in(kQuestionTokens)},
                        {"context", lengths_in(kContextTokens)}},
            .digested = "contexts"};
  }
  void digest_inputs(const data::DigestConsumer& consume) const override {
    data::digest_examples(cache(), kContextTokens, consume);
  }

  [[nodiscard]] Json present(std::int64_t example, const Json& prediction) const override {
    Json line = {{"index", facts_of(example)["index"]}};
    line.update(cells(example, prediction));
    return line;
  }

  [[nodiscard]] Json cells(std::int64_t /*example*/, const Json& prediction) const override {
    Json cells = prediction;
    const std::optional<double>& threshold = context_.threshold.value();
    if (prediction["start"] == prediction["end"] ||
        (threshold && prediction["margin"] > *threshold))
      cells.update({{"prediction", ""}, {"start", nullptr}, {"end", nullptr}, {"score", nullptr}});
    if (!threshold) cells.erase("margin");
    return cells;
  }

  [[nodiscard]] std::string kept_cells(std::int64_t example) const override {
    return facts_of(example)["kept"];
  }
  [[nodiscard]] Json reference(std::int64_t example) const override {
    return is_labelled(example) ? facts_of(example)["answers"] : Json();
  }

  [[nodiscard]] Json score(const data::Indices& examples,
                           const std::vector<Json>& predictions) const override {
    const std::vector<Outcomes> outcomes = outcomes_of(examples, predictions);
    if (outcomes.empty()) return Json::object();
    const std::optional<double> threshold =
        picks_threshold_ ? best_threshold(outcomes) : context_.threshold.value();
    metrics::SquadScores total;
    for (const Outcomes& one : outcomes) total.add(one.at(threshold), one.has_answer);
    Json scores = total.scores();
    if (threshold) scores["threshold"] = *threshold;
    return scores;
  }

  [[nodiscard]] Json intervals(const std::vector<Json>& predictions) const override {
    std::vector<metrics::AnswerScores> items;
    for (const Outcomes& one : outcomes_of(data::first_indices(size()), predictions))
      items.push_back(one.at(context_.threshold.value()));
    return metrics::bootstrap_intervals(std::ssize(items), metrics::rescorer_by_sums(items));
  }

  [[nodiscard]] Json baseline() const override {
    constexpr std::int64_t kFirstTokens = 10;
    metrics::AnswerScores total;
    for (std::int64_t question = 0; question < cache().size(); ++question) {
      if (!is_labelled(question)) continue;
      const text::TokenIds offsets = cache().tokens(kOffsets, question);
      const std::int64_t last = std::min(2 * kFirstTokens, std::ssize(offsets)) - 1;
      const std::string guess = is_version_2_ || last < 0
                                    ? ""
                                    : cache().text(kContextText, question).substr(0, offsets[last]);
      total += metrics::AnswerScores::of(guess, reference(question), is_version_2_);
    }
    if (total.questions == 0) return {};
    Json baseline = {{"name", is_version_2_ ? "no answer" : "the context's first ten tokens"}};
    baseline.update(total.scores());
    return baseline;
  }

 private:
  [[nodiscard]] bool is_labelled(std::int64_t question) const {
    return !hides_answers_ && cache().token_count(kAnswerTokens, question) > 0;
  }
  [[nodiscard]] Json facts_of(std::int64_t question) const {
    return Json::parse(cache().text(kFactsText, question));
  }
  [[nodiscard]] std::int64_t room_for(std::int64_t question) const {
    return room_in(model().max_length(), model().tokenizer()) -
           cache().token_count(kQuestionTokens, question);
  }
  [[nodiscard]] std::vector<Window> windows_of(std::int64_t question) const {
    return token_level::windows_over(cache().token_count(kContextTokens, question),
                                     room_for(question), model().stride());
  }

  // The targets are the labelled windows' rows, padded to [windows, longest] with -1, and each
  // one's start and end. A window without the whole answer points to its first token.
  [[nodiscard]] train::Batch collate_parts(const std::vector<Part>& parts,
                                           token_level::WindowPacker& packer) const override {
    std::vector<std::pair<std::int64_t, std::int64_t>> extents;
    std::vector<std::int64_t> ends;
    std::int64_t longest = 1;
    for (const Part& part : parts) {
      const text::TokenIds question = cache().tokens(kQuestionTokens, part.text);
      const text::TokenIds answer = cache().tokens(kAnswerTokens, part.text);
      const std::vector<Window> windows = windows_of(part.text);
      const std::int64_t offset = cache().token_offsets(kContextTokens)[part.text];
      for (std::int64_t at = part.first; at < part.end; ++at) {
        const Window& window = windows[at];
        const std::int64_t first = packer.rows();
        const std::int64_t shift =
            packer.add(
                &question,
                cache().token_range(kContextTokens, offset + window.begin, offset + window.end),
                part.number + at - part.first) -
            first - window.begin;
        if (!is_labelled(part.text)) continue;
        extents.emplace_back(first, packer.rows());
        longest = std::max(longest, packer.rows() - first);
        const bool is_inside = answer[0] >= window.begin && answer[1] < window.end;
        for (const text::TokenId token : answer) ends.push_back(is_inside ? token + shift : 0);
      }
    }
    std::vector<std::int64_t> rows;
    for (const auto& [first, end] : extents) {
      for (std::int64_t row = first; row < first + longest; ++row)
        rows.push_back(row < end ? row : -1);
    }
    const std::int64_t count = std::ssize(extents);
    return {.targets = {ops::index_tensor(rows).view({count, longest}),
                        ops::index_tensor(ends).view({count, 1, 2})}};
  }

  [[nodiscard]] at::Tensor loss_of(const at::Tensor& logits,
                                   const train::Batch& batch) const override {
    const at::Tensor& rows = batch.targets[0];
    const at::Tensor padded =
        logits.index_select(0, rows.clamp_min(0).flatten())
            .view({rows.size(0), rows.size(1), 2})
            .masked_fill(rows.lt(0).unsqueeze(2), -std::numeric_limits<float>::infinity());
    return padded.log_softmax(1).gather(1, batch.targets[1]).sum().mul(-0.5);
  }

  [[nodiscard]] std::vector<Json> decode(const data::Indices& texts,
                                         const at::Tensor& logits) const override {
    std::span<const float> rest = ops::floats_of(logits);
    const std::int64_t after = std::ssize(model().tokenizer().framing().after);
    std::vector<Json> predictions;
    for (const std::int64_t question : texts) {
      SpanSearch search(cache().tokens(kOffsets, question), context_.max_answer_length);
      const std::int64_t others = model().max_length() - room_for(question);
      for (const Window& window : windows_of(question)) {
        const std::int64_t values = 2 * (others + window.end - window.begin);
        search.add_window(rest.first(values), others - after, window.begin, window.end);
        rest = rest.subspan(values);
      }
      const std::string context = cache().text(kContextText, question);
      const auto [begin, end] = search.bytes();
      const std::vector<std::size_t> positions =
          character_positions(std::string_view(context).substr(0, end));
      predictions.push_back({{"prediction", context.substr(begin, end - begin)},
                             {"start", positions[begin]},
                             {"end", positions[end]},
                             {"score", search.probability()},
                             {"margin", search.margin()}});
    }
    return predictions;
  }

  [[nodiscard]] std::vector<Outcomes> outcomes_of(const data::Indices& examples,
                                                  const std::vector<Json>& predictions) const {
    std::vector<Outcomes> outcomes;
    for (std::size_t i = 0; i < examples.size(); ++i) {
      if (!is_labelled(examples[i])) continue;
      const std::vector<std::string> answers = reference(examples[i]);
      outcomes.push_back(
          {predictions[i]["margin"],
           metrics::AnswerScores::of(predictions[i]["prediction"], answers, is_version_2_),
           metrics::AnswerScores::of("", answers, is_version_2_), !answers.empty()});
    }
    return outcomes;
  }

  SplitContext context_;
  bool is_version_2_;
  bool picks_threshold_;
  bool hides_answers_;
};

}  // namespace

bool has_unanswerable(const data::TokenCache& questions) {
  const std::int64_t count = count_of(questions, "without_answer");
  return count > 0 && count + count_of(questions, "without_label") < questions.size();
}

std::unique_ptr<train::Split> make_question_split(const SplitContext& context,
                                                  const std::string& name,
                                                  data::PreparedSplit prepared) {
  return std::make_unique<QuestionSplit>(context, name, std::move(prepared));
}

}  // namespace nlptrain::tasks::qa
