#include "examples.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <map>

#include "../bad_rows.h"
#include "../synthetic.h"
#include "label_lists.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/hash.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/data/slicing.h"
#include "nlptrain/data/unknown_tokens.h"
#include "nlptrain/text/framed_input.h"

namespace nlptrain::tasks::classification {
namespace {

// Raise this when reading, framing or `Facts` changes, so that caches are rebuilt.
constexpr int kRecipeVersion = 3;
constexpr std::size_t kTokenColumn = 0;
constexpr std::size_t kFactsColumn = 1;
constexpr std::size_t kListColumn = 2;  // The bits of floats. It is there only if labels are lists.

using FactWords = std::array<text::TokenId, sizeof(Facts) / sizeof(text::TokenId)>;

data::CachedExample as_cached(text::TokenIds ids, const Facts& facts) {
  const auto words = std::bit_cast<FactWords>(facts);
  return {.tokens = {std::move(ids), {words.begin(), words.end()}}};
}

void add_list(const Json& targets, data::CachedExample& example) {
  text::TokenIds& bits = example.tokens.emplace_back();
  for (const float target : targets) bits.push_back(std::bit_cast<text::TokenId>(target));
}

// Turns rows into records for `encode`: [texts, target, row, kept cells], or null for a skipped
// row. Labels are checked here, on the root, so that the first mistake in the file is the one
// reported.
class RowChecker {
 public:
  using Sink = std::function<bool(const Json&)>;

  RowChecker(const Problem& problem, const SplitFiles& files, bool may_skip, const Sink& sink)
      : problem_(problem), files_(files), sink_(may_skip, sink) {}

  bool take(const data::LabelledText& row) {
    if (!sink_.is_wanted()) return false;
    if (problem_.labels.are_lists()) return take_list(row);
    std::optional<double> target = problem_.labels.target_of(row.named_label());
    if (!target) target = problem_.labels.target_of(row.label);
    if (is_hidden(row.label, target)) {
      target.reset();
      if (label_key(row.label) == "-1" && minus_one_.empty()) minus_one_ = row.place;
    } else if (row.label.is_null()) {
      return skip(InputError("{}: the row has no label", row.place));
    } else if (!target && !problem_.labels.is_number() && may_mark_no_label(row.label)) {
      return skip(
          InputError("{}: the label \"{}\" seems to mean that the row has none; data.skip_bad_rows "
                     "leaves such rows out, and data.classes can list it as a class",
                     row.place, label_text(row.label)));
    } else if (!target) {
      return skip(InputError("{}: label \"{}\" is not {}", row.place,
                             utf8_prefix(label_text(row.named_label()), 80),
                             problem_.labels.expectation()));
    }
    if (target) (label_key(row.label) == "1" ? has_ones_ : has_others_) = true;
    return pass_on(row, target ? Json(*target) : Json());
  }

  // Without its -1s, a split of -1 and 1 would be scored on one class.
  void finish() const {
    if (minus_one_.empty() || !has_ones_ || has_others_ || files_.is_new_text()) return;
    throw InputError(
        "{}: beside 1 alone, the label -1 is a class, and it is not {}; relabel the data, or list "
        "its classes in data.classes",
        minus_one_, problem_.labels.expectation());
  }

  bool skip(const InputError& error) { return sink_.skip(error); }

 private:
  bool pass_on(const data::LabelledText& row, const Json& target) {
    return sink_.take(Json::array({Json(row.texts), target, sink_.row(), row.kept}));
  }

  // An empty cell lists no class, but is no list of numbers.
  bool take_list(const data::LabelledText& row) {
    const bool is_missing =
        row.label.is_null() &&
        (!row.has_blank_label || !problem_.labels.is_multi() || problem_.are_flags);
    const auto is_void = [&](const Json& cell) {
      return label_text(cell).empty() ||
             (may_mark_no_label(cell) && (problem_.are_flags || !label_number(cell)));
    };
    const bool is_hidden =
        is_missing || (row.label_columns.size() > 1 && std::ranges::all_of(row.label, is_void));
    if (files_.is_new_text() || (is_hidden && !files_.needs_labels())) return pass_on(row, Json());
    if (is_missing) return skip(InputError("{}: the row has no label", row.place));
    Json targets;
    try {
      targets = list_targets(row, problem_.labels, problem_.are_flags);
    } catch (const InputError& error) {
      return skip(error);
    }
    return pass_on(row, targets);
  }

  // Exports write -1 for a test row's hidden label, and new text may come with any label at all.
  [[nodiscard]] bool is_hidden(const Json& label, const std::optional<double>& target) const {
    if (files_.needs_labels()) return false;
    if (label_number(label) == -1 && problem_.glue != nullptr) return true;
    return !target && (label.is_null() || may_mark_no_label(label) || files_.is_new_text());
  }

  const Problem& problem_;
  const SplitFiles& files_;
  RowSink sink_;
  std::string minus_one_;  // Where the first is that was taken for no label.
  bool has_ones_ = false;
  bool has_others_ = false;
};

std::optional<data::CachedExample> encode(const Json& record, const Encoding& encoding,
                                          bool keeps_cells, bool has_lists, data::Counts& counts) {
  if (record.is_null()) {
    counts["skipped"] = 1;
    return std::nullopt;
  }
  const std::vector<std::string> texts = record[0];
  text::FramedInput input = text::frame_texts(encoding.tokenizer, texts, encoding.max_length);
  const bool is_empty =
      std::ranges::any_of(texts, [](const std::string& one) { return trim(one).empty(); });
  data::Counts own;
  data::UnknownTokens(encoding.tokenizer, data::UnknownTokens::Side::kInput)
      .tally(join(texts, " "), input.ids, own);
  for (const auto& [name, count] : own) counts[name] += count;
  const Json target = record[1].is_array() ? Json(0) : record[1];
  data::CachedExample example = as_cached(
      std::move(input.ids), {.target = target.is_null() ? std::nan("") : target.get<double>(),
                             .row = record[2],
                             .first_segment = input.first_segment,
                             .is_truncated = input.truncated ? 1 : 0,
                             .is_empty = is_empty ? 1 : 0,
                             .tokens = static_cast<std::int32_t>(own["tokens"]),
                             .unknown_tokens = static_cast<std::int32_t>(own["unknown_tokens"])});
  if (has_lists) add_list(record[1], example);
  if (keeps_cells) example.texts = {record[3].get<std::string>()};
  return example;
}

std::string recipe_of(const Problem& problem, const SplitFiles& files, bool may_skip,
                      const Encoding& encoding) {
  std::vector<std::string> classes;
  for (const Class& one : problem.labels.classes()) {
    classes.push_back(one.name);
    classes.insert(classes.end(), one.aliases.begin(), one.aliases.end());
  }
  const Labels& labels = problem.labels;
  const std::string lists =
      labels.are_lists() ? to_line({labels.is_multi(), problem.are_flags, labels.outputs()}) : "";
  return lists + to_line(Json::array(
                     {"classification", kRecipeVersion, encoding.tokenizer.fingerprint(),
                      encoding.max_length, problem.glue != nullptr ? problem.glue->name : "",
                      problem.layout.texts.choices, problem.layout.texts.is_settled,
                      problem.layout.label.choices, files.source.target.empty(),
                      encoding.tokenizer.truncation().keeps_end, problem.layout.dialect.recipe(),
                      problem.layout.decimal_mark.value_or(data::DecimalMark::kAuto), classes,
                      files.needs_labels(), may_skip}));
}

}  // namespace

Examples::Examples(data::PreparedSplit prepared, std::string recipe)
    : chosen_(data::first_indices(prepared.examples.size())) {
  std::vector<Facts> facts;
  if (size() > 0) {
    const text::TokenIds words = prepared.examples.tokens(kFactsColumn, 0, size());
    facts.reserve(chosen_.size());
    FactWords one{};
    for (auto word = words.begin(); word != words.end(); word += one.size()) {
      std::copy_n(word, one.size(), one.begin());
      facts.push_back(std::bit_cast<Facts>(one));
    }
  }
  all_ = std::make_shared<Stored>(Stored{std::move(prepared), std::move(recipe), std::move(facts)});
}

void Examples::hide_empty_lists() {
  hides_labels_ = all_->prepared.examples.token_offsets(kListColumn).back() == 0;
}

std::vector<float> Examples::listed(std::int64_t example) const {
  std::vector<float> values;
  for (const text::TokenId bits : all_->prepared.examples.tokens(kListColumn, origin(example)))
    values.push_back(std::bit_cast<float>(bits));
  return values;
}

bool Examples::has_label(std::int64_t example) const {
  return !hides_labels_ && !std::isnan(facts(example).target);
}

std::int64_t Examples::length(std::int64_t example) const {
  return all_->prepared.examples.token_count(kTokenColumn, origin(example));
}

text::TokenIds Examples::ids(std::int64_t example) const {
  return all_->prepared.examples.tokens(kTokenColumn, origin(example));
}

std::string Examples::kept_cells(std::int64_t example) const {
  return all_->prepared.examples.text(0, origin(example));
}

Json Examples::description() const {
  const auto count = [&](const data::Cost& holds) {
    return data::total_cost(data::first_indices(size()), holds);
  };
  data::Counts counts = all_->prepared.examples.counts();
  return {{"examples", size()},
          {"fingerprint", all_->prepared.fingerprint},
          {"truncated_texts", count([&](std::int64_t i) { return facts(i).is_truncated; })},
          {"empty_texts", count([&](std::int64_t i) { return facts(i).is_empty; })},
          {"without_label", count([&](std::int64_t i) { return has_label(i) ? 0 : 1; })},
          {"skipped", counts["skipped"]},
          {"tokens", count([&](std::int64_t i) { return facts(i).tokens; })},
          {"unknown_tokens", count([&](std::int64_t i) { return facts(i).unknown_tokens; })}};
}

void Examples::digest(const data::DigestConsumer& consume) const {
  std::int64_t place = 0;
  data::digest_examples(all_->prepared.examples, kTokenColumn, [&](std::uint64_t digest) {
    if (std::ranges::binary_search(chosen_, place++)) consume(digest);
  });
}

std::string Examples::token_fingerprint() const {
  return Hasher().add(all_->recipe).add(all_->prepared.fingerprint).hex();
}

std::pair<Examples, Examples> Examples::carve(double fraction, bool by_class) const {
  std::map<double, data::Indices> strata;
  for (const std::int64_t example : chosen_)
    strata[by_class ? all_->facts[example].target : 0].push_back(example);

  const RandomKey key = RandomKey().with("carving");
  std::pair parts(*this, *this);
  data::Indices& train = parts.first.chosen_;
  data::Indices& valid = parts.second.chosen_;
  train.clear();
  valid.clear();
  for (auto& [target, members] : strata) {
    std::ranges::sort(members, {}, [&](std::int64_t example) { return key.with(example).bits(); });
    // Rounding the running total keeps the whole near the fraction, however small the classes.
    const auto seen = static_cast<double>(train.size() + valid.size() + members.size());
    const std::int64_t taken = std::clamp<std::int64_t>(
        std::llround(fraction * seen) - std::ssize(valid), 0, std::ssize(members) - 1);
    valid.insert(valid.end(), members.begin(), members.begin() + taken);
    train.insert(train.end(), members.begin() + taken, members.end());
  }
  if (valid.empty())
    throw InputError("data.valid_fraction: {} of {} rows leaves none to validate on", fraction,
                     size());
  std::ranges::sort(train);
  std::ranges::sort(valid);
  return parts;
}

Examples prepare_examples(const Context& context, const Problem& problem, const SplitFiles& files,
                          const DataConfig& config, const Encoding& encoding) {
  // The leaderboard refuses a file with a row missing.
  const bool may_skip = config.skip_bad_rows && (problem.glue == nullptr || files.needs_labels());
  data::SplitFiles paths;
  const data::Preparation preparation{
      .name = files.is_new_text() ? "input" : files.name,
      .list_files = [&] { return (paths = files.list()).all(); },
      .read =
          [&](const RowChecker::Sink& sink) {
            RowChecker checker(problem, files, may_skip, sink);
            std::string account =
                data::read_labelled_texts(paths, problem.layout,
                                          {.row = std::bind_front(&RowChecker::take, &checker),
                                           .bad_row = std::bind_front(&RowChecker::skip, &checker),
                                           .needs_labels = files.needs_labels()});
            checker.finish();
            return account;
          },
      .encode =
          [&](const Json& record, data::Counts& counts) {
            return encode(record, encoding, files.is_new_text(), problem.labels.are_lists(),
                          counts);
          },
      .recipe = recipe_of(problem, files, may_skip, encoding),
      .limit = config.limit > 0 ? std::optional(config.limit) : std::nullopt,
      .transient = files.is_new_text()};

  data::PreparedSplit prepared =
      data::prepare_split(context.ranks, preparation, context.cache_folder);
  data::Counts counts = prepared.examples.counts();
  data::UnknownTokens(encoding.tokenizer, data::UnknownTokens::Side::kInput)
      .require_few(counts, files.key, context.max_unknown);
  Examples examples(std::move(prepared), preparation.recipe);
  if (examples.size() == 0 && !files.is_new_text()) {
    const std::int64_t skipped = counts["skipped"];
    throw InputError("{}: {} has no examples{}", files.key, files.source.source,
                     skipped > 0 ? fmt::format("; all {} rows were skipped", skipped) : "");
  }
  if (counts["tokens"] == 0 && !files.is_new_text())
    throw InputError("{}: every text in {} is empty; data.text names another column", files.key,
                     files.source.source);
  if (problem.labels.is_multi() && !files.needs_labels() && examples.size() > 0)
    examples.hide_empty_lists();
  return examples;
}

Examples make_up_examples(const Context& context, const Labels& labels, const Encoding& encoding) {
  const Lengths lengths(encoding.max_length, context.synthetic->min_length, "bench.min_length");
  const RandomText text(encoding.tokenizer);
  constexpr std::size_t kScores = 6;  // For a regression, as in STS-B.
  const std::size_t targets = labels.is_number() ? kScores : labels.outputs();
  const auto make = [&](RandomKey key) {
    const text::TokenIds ids = text.draw(key, lengths, encoding.tokenizer.framing());
    const auto target = static_cast<double>(key.with("label").below(targets));
    data::CachedExample example =
        as_cached(ids, {.target = target, .first_segment = static_cast<std::int32_t>(ids.size())});
    if (labels.is_multi()) add_list(Json::array({target}), example);
    return example;
  };
  return {prepare_synthetic(context, context.synthetic->examples, make), /*recipe=*/""};
}

void log_examples(const std::string& name, const Examples& examples, std::int64_t max_length) {
  const Json description = examples.description();
  const auto count = [&](const char* key) { return description[key].get<std::int64_t>(); };
  log::info("{}: {} examples; {} truncated to {} tokens; {} unknown tokens", name, examples.size(),
            count("truncated_texts"), max_length, count("unknown_tokens"));
  if (count("skipped") > 0) log::warn("{}: skipped {} bad row(s)", name, count("skipped"));
  if (count("empty_texts") > 0)
    log::warn("{}: {} row(s) have an empty text; they keep their places", name,
              count("empty_texts"));
  if (count("without_label") > 0 && count("without_label") < examples.size()) {
    log::warn("{}: {} row(s) have no label, and are predicted but not scored", name,
              count("without_label"));
  }
}

}  // namespace nlptrain::tasks::classification
