#include "text_stream.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "../synthetic.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/hash.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/data/unknown_tokens.h"
#include "nlptrain/text/spaced_words.h"

namespace nlptrain::tasks::lm {
namespace {

// Raise this when reading or encoding changes, so that caches are rebuilt.
constexpr int kStreamVersion = 2;

// A cached token is its id, plus this times the words that end with it.
constexpr text::TokenId kOneWord = 1 << 24;
constexpr std::int64_t kMostWords = 127;
constexpr std::size_t kLongestSpellingBytes = 256;

// A passage as it is cached. `unknown_words` has the spelling of each unknown token, in order.
struct Passage {
  text::TokenIds counted_ids;
  std::vector<std::string> unknown_words;
  std::int64_t unknown_tokens = 0;
};

std::optional<text::TokenId> unknown_id(const text::Tokenizer& tokenizer) {
  return models::find_special(tokenizer, {"<unk>", "[UNK]"});
}

// Llama 2's tokenizer puts a space before any text, also before one that has it already.
bool can_cut_at_spaces(const text::Tokenizer& tokenizer) {
  if (tokenizer.algorithm() != text::Algorithm::kBpe) return true;
  constexpr std::size_t kAll = std::numeric_limits<std::size_t>::max();
  text::TokenIds whole;
  text::TokenIds cut;
  tokenizer.append("a b", kAll, whole);
  for (const char* part : {"a", " b"}) tokenizer.append(part, kAll, cut);
  return whole == cut;
}

class PassageEncoder {
 public:
  explicit PassageEncoder(const Encoding& encoding)
      : encoding_(encoding),
        unknown_(unknown_id(*encoding.tokenizer)),
        cuts_at_spaces_(can_cut_at_spaces(*encoding.tokenizer)) {}

  Passage encode(std::string_view text) && {
    if (!encoding_.line_end) {
      add_text(text);
      return std::move(passage_);
    }
    const std::vector<std::string_view> lines = split(text, "\n");
    for (std::size_t i = 0; i < lines.size(); ++i) {
      if (i > 0) passage_.counted_ids.push_back(*encoding_.line_end + kOneWord);
      add_text(lines[i]);
    }
    return std::move(passage_);
  }

 private:
  // A word at a time, to know where each ends. Only a cut before a space leaves the ids as
  // they are, so words that other white space separates go together.
  void add_text(std::string_view text) {
    while (!text.empty()) {
      const std::string_view start = text;
      std::int64_t words = 0;
      for (bool goes_on = true; goes_on;) {
        const std::string_view word = text::take_spaced_word(text);
        words += std::ranges::count(word, '\n') + (is_ascii_space(word.back()) ? 0 : 1);
        goes_on = !text.empty() && (text.front() != ' ' || !cuts_at_spaces_) &&
                  !encoding_.keeps_spellings;
      }
      add_words(start.substr(0, start.size() - text.size()), words);
    }
  }

  void add_words(std::string_view text, std::int64_t words) {
    text::TokenIds& ids = passage_.counted_ids;
    const std::size_t first = ids.size();
    encoding_.tokenizer->append(text, std::numeric_limits<std::size_t>::max(), ids);
    for (std::size_t i = ids.size(); i-- > first;) {
      if (ids[i] == unknown_) note_unknown(text);
      const std::int64_t here = std::min(words, kMostWords);
      ids[i] += static_cast<text::TokenId>(here) * kOneWord;
      words -= here;
    }
  }

  void note_unknown(std::string_view word) {
    ++passage_.unknown_tokens;
    if (!encoding_.keeps_spellings) return;
    text::for_each_spaced_word(
        word, encoding_.tokenizer->lowercases(), [&](std::string_view spelling) {
          passage_.unknown_words.emplace_back(utf8_prefix(spelling, kLongestSpellingBytes));
          return false;
        });
  }

  const Encoding& encoding_;
  std::optional<text::TokenId> unknown_;
  bool cuts_at_spaces_;
  Passage passage_;
};

text::TokenIds without_counts(text::TokenIds ids) {
  for (text::TokenId& id : ids) id %= kOneWord;
  return ids;
}

// Appends the spellings of `ids`, the start of a passage, from `begin` on.
template <class Words>
void append_spellings(const text::Tokenizer& tokenizer, const text::TokenIds& ids,
                      const Words& unknown_words, std::int64_t begin,
                      std::vector<std::string>& spellings) {
  const std::optional<text::TokenId> unknown = unknown_id(tokenizer);
  std::size_t next_unknown = std::count(ids.begin(), ids.begin() + begin, unknown);
  for (auto id = ids.begin() + begin; id != ids.end(); ++id)
    spellings.push_back(*id == unknown ? std::string(unknown_words.at(next_unknown++))
                                       : tokenizer.token(*id));
}

}  // namespace

Tokens encode_beginning(const std::string& text, const Encoding& encoding) {
  const Passage passage =
      PassageEncoder(encoding).encode(encoding.starts_with_line_end ? "\n" + text : text);
  Tokens tokens{.ids = without_counts(passage.counted_ids)};
  tokens.ids.insert(tokens.ids.begin(), encoding.record_start.begin(), encoding.record_start.end());
  if (encoding.keeps_spellings)
    append_spellings(*encoding.tokenizer, tokens.ids, passage.unknown_words, 0, tokens.spellings);
  return tokens;
}

TextStream::TextStream(data::PreparedSplit prepared, Encoding encoding)
    : passages_(std::make_shared<const data::TokenCache>(std::move(prepared.examples))),
      encoding_(std::move(encoding)),
      fingerprint_(std::move(prepared.fingerprint)),
      size_(passages_->size() == 0 ? 0 : passages_->token_offsets(0).back()),
      unknown_tokens_(data::Counts(passages_->counts())["unknown_tokens"]) {}

std::pair<TextStream, TextStream> TextStream::carve(double fraction) const {
  constexpr std::int64_t kBlockTokens = 1 << 20;
  TextStream rest = *this;
  TextStream held_out = *this;
  held_out.size_ = std::llround(fraction * static_cast<double>(size_));
  rest.size_ -= held_out.size_;
  if (std::min(rest.size_, held_out.size_) < 2)
    throw InputError("data.valid_fraction: {} of {} tokens leaves too few on one side", fraction,
                     size_);
  held_out.first_ += rest.size_;
  held_out.unknown_tokens_ = 0;
  const std::optional<text::TokenId> unknown = unknown_id(tokenizer());
  for (std::int64_t begin = rest.size_; begin < size_ && unknown_tokens_ > 0; begin += kBlockTokens)
    held_out.unknown_tokens_ +=
        std::ranges::count(ids(begin, std::min(begin + kBlockTokens, size_)), unknown);
  rest.unknown_tokens_ -= held_out.unknown_tokens_;
  for (TextStream* part : {&rest, &held_out})
    part->fingerprint_ = Hasher().add(to_line({fingerprint_, part->first_, part->size_})).hex();
  return {rest, held_out};
}

text::TokenIds TextStream::ids(std::int64_t begin, std::int64_t end) const {
  return without_counts(passages_->token_range(0, first_ + begin, first_ + end));
}

std::vector<std::string> TextStream::spellings(std::int64_t begin, std::int64_t end) const {
  std::vector<std::string> spellings;
  if (!encoding_.keeps_spellings) return spellings;
  const std::vector<std::int64_t>& offsets = passages_->token_offsets(0);
  for (std::int64_t passage =
           std::ranges::upper_bound(offsets, first_ + begin) - offsets.begin() - 1;
       offsets[passage] < first_ + end; ++passage) {
    const std::int64_t start = offsets[passage] - first_;
    const std::string unknown_words = passages_->text(0, passage);
    append_spellings(tokenizer(), ids(start, std::min(end, offsets[passage + 1] - first_)),
                     split(unknown_words, "\n"), std::max<std::int64_t>(begin - start, 0),
                     spellings);
  }
  return spellings;
}

std::int64_t TextStream::words(std::int64_t begin, std::int64_t end) const {
  std::int64_t words = 0;
  for (const text::TokenId counted : passages_->token_range(0, first_ + begin, first_ + end))
    words += counted / kOneWord;
  return words;
}

Json TextStream::description() const {
  return {{"fingerprint", fingerprint_},
          {"tokens", size() - (encoding_.starts_with_line_end ? 1 : 0)},
          {"unknown_tokens", unknown_tokens_}};
}

data::CorpusLayout layout_of(const Context& context, const DataConfig& config,
                             bool completes_lines) {
  return {.text_column = config.text_column.empty() ? "" : config.text_column.front(),
          .completes_lines = completes_lines,
          .dialect = context.dialect};
}

TextStream prepare_stream(const Context& context, const std::string& name,
                          const std::string& pattern, const DataConfig& config,
                          const Encoding& encoding) {
  if (encoding.tokenizer->size() > kOneWord)
    throw InputError("data.max_vocabulary: the vocabulary may have at most {} tokens", kOneWord);
  const std::string local = context.locate_data("data." + name, pattern);
  std::vector<fs::path> files;
  using enum data::UnknownTokens::Side;
  const data::UnknownTokens unknown(*encoding.tokenizer, encoding.is_causal ? kCorpus : kInput);
  const data::Preparation preparation{
      .name = name,
      .list_files =
          [&] {
            return files = blaming("data." + name, [&] { return data::list_corpus_files(local); });
          },
      .read =
          [&](const auto& consume) {
            if (encoding.starts_with_line_end) consume("\n");
            data::CorpusLayout layout = layout_of(context, config, encoding.line_end.has_value());
            layout.completes_records = encoding.ends_records && !encoding.record_end;
            bool is_at_start = true;
            return data::read_corpus(
                files, layout,
                [&](std::string_view passage) {
                  if (std::exchange(is_at_start, false) && !encoding.record_start.empty())
                    consume(encoding.record_start);
                  consume(passage);
                },
                [&] {
                  is_at_start = encoding.ends_records;
                  if (encoding.record_end) consume(*encoding.record_end);
                });
          },
      .encode =
          [&](const Json& record, data::Counts& counts) {
            if (record.is_array()) return data::CachedExample{{record.get<text::TokenIds>()}, {""}};
            if (record.is_number())
              return data::CachedExample{{{record.get<text::TokenId>() + kOneWord}}, {""}};
            const auto& text = record.get_ref<const std::string&>();
            Passage passage = PassageEncoder(encoding).encode(text);
            unknown.tally(text, without_counts(passage.counted_ids), counts);
            counts["unknown_tokens"] = passage.unknown_tokens;
            return data::CachedExample{{std::move(passage.counted_ids)},
                                       {join(passage.unknown_words, "\n")}};
          },
      .recipe =
          to_line({"stream", kStreamVersion, encoding.tokenizer->fingerprint(), config.text_column,
                   encoding.line_end.value_or(-1), encoding.starts_with_line_end,
                   encoding.keeps_spellings, encoding.ends_records,
                   encoding.record_end.value_or(-1), context.dialect.recipe()}) +
          (encoding.record_start.empty() ? "" : to_line(encoding.record_start))};
  data::PreparedSplit prepared =
      data::prepare_split(context.ranks, preparation, context.cache_folder);
  unknown.require_few(prepared.examples.counts(), "data." + name, context.max_unknown);
  return {std::move(prepared), encoding};
}

TextStream make_up_stream(const Context& context, std::int64_t window, const Encoding& encoding) {
  const RandomText text(*encoding.tokenizer);
  const auto make = [&](RandomKey key) {
    return data::CachedExample{.tokens = {text.draw(key, Lengths(window), {})}, .texts = {""}};
  };
  // One more, because a causal model does not predict the first token.
  return {prepare_synthetic(context, context.synthetic->examples + 1, make), encoding};
}

}  // namespace nlptrain::tasks::lm
