#include "targets.h"

#include <stdexcept>

#include "nlptrain/core/strings.h"
#include "nlptrain/core/unicode.h"
#include "nlptrain/data/articles.h"
#include "nlptrain/data/conversations.h"
#include "nlptrain/data/labelled_texts.h"
#include "nlptrain/data/questions.h"
#include "nlptrain/data/tagged_texts.h"
#include "nlptrain/metrics/squad.h"
#include "nlptrain/metrics/tags.h"
#include "nlptrain/text/tokenizer_files.h"
#include "nlptrain/text/word_tokenizer.h"
#include "nlptrain/text/words.h"
#include "nlptrain/weights/tensor_file.h"
#include "support/chat_formats.h"
#include "support/scratch.h"

namespace nlptrain::testing {
namespace {

void require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(promise);
}

void read_rows(const char* name, std::string_view bytes) {
  const data::TextLayout layout{
      .texts = {.choices = {{"first", "second"}, {"text"}}},
      .label = {.choices = {{"label"}}, .need = data::Role::Need::kOptional},
      .decimal_mark = data::DecimalMark::kAuto};
  const auto take = [](const data::LabelledText& row) {
    require(is_utf8(join(row.texts, " ")), "a row is UTF-8");
    return true;
  };
  data::read_labelled_texts({.sources = {Scratch().write(name, bytes)}}, layout,
                            {.row = take, .bad_row = [](const InputError& /*error*/) {}});
}

void table(std::string_view bytes) {
  read_rows(bytes.find('\t') == std::string_view::npos ? "in.csv" : "in.tsv", bytes);
}

void json(std::string_view bytes) {
  read_rows("in.jsonl", bytes);
}

void story(std::string_view bytes) {
  const auto take = [](const data::TextPair& pair) {
    const std::string text = join(data::body_sentences(pair.source), " ") +
                             join(data::summary_sentences(pair.target), " ");
    require(is_utf8(text), "sentences are UTF-8");
    return true;
  };
  data::read_pairs({.sources = {Scratch().write("in.story", bytes)}}, data::article_format({}), {},
                   take);
}

void read_tagged(const char* name, std::string_view bytes) {
  const auto take = [](const data::TaggedText& text) {
    require(text.tags.empty() || text.tags.size() == text.words.size(), "each word has one tag");
    require(is_utf8(join(text.words, " ") + join(text.tags, " ")), "words and tags are UTF-8");
    const auto entities = metrics::entities_of(text.tags);
    require(entities.size() <= text.tags.size(), "an entity has a word");
    const std::string raw = text.raw.value_or("");
    for (const auto& [span, type] : text.spans)
      require(span.end <= raw.size() && is_utf8(raw.substr(span.begin, span.end - span.begin)),
              "a span is whole characters of the text");
    return true;
  };
  const Scratch scratch;
  const data::SplitFiles files{{scratch.write(name, bytes)}};
  const auto skip = [](const InputError& /*error*/) {};
  data::read_tagged_texts(files, {.tag_names = {"O", "B-a"}}, {take, skip});
  data::read_tagged_texts(files, {.kept = data::ColumnNames()}, {take, skip});
}

void conll(std::string_view bytes) {
  read_tagged("in.txt", bytes);
}

void tagged_records(std::string_view bytes) {
  read_tagged("in.jsonl", bytes);
}

void questions(std::string_view bytes) {
  const auto take = [](const data::Question& question) {
    for (const data::Answer& answer : question.answers.value_or(std::vector<data::Answer>())) {
      const auto [begin, end] = question.locate(answer);
      require(question.context.substr(begin, end - begin) == answer.text,
              "an answer is where it is said to be");
      require(metrics::AnswerScores::of(answer.text, {answer.text}, /*is_version_2=*/true).f1 == 1,
              "an answer matches itself");
    }
    return true;
  };
  data::read_questions({{Scratch().write("in", bytes)}}, {},
                       {take, [](const InputError& /*error*/) {}});
}

void read_tensors(const char* name, std::string_view bytes) {
  // Strides of zero let a small file hold a large tensor, which a model's own shapes would refuse.
  constexpr std::uint64_t kLargestRead = 1U << 20U;
  const Scratch scratch;
  const auto file = weights::open_tensor_file(scratch.write(name, bytes));
  for (const auto& [tensor, entry] : file->tensors()) {
    if (entry.bytes > kLargestRead) continue;
    std::vector<std::byte> values(entry.bytes);
    file->read(tensor, values.data());
  }
}

void safetensors(std::string_view bytes) {
  read_tensors("model.safetensors", bytes);
}

void pickle(std::string_view bytes) {
  read_tensors("pytorch_model.bin", bytes);
}

void use_one_side(const text::Tokenizer& tokenizer) {
  const std::string text = ">>b<< Ba bex, caf\u00e9 \ufb01 \u4e2d [MASK]<s>\t</s> \U0001f600 abab";
  const text::TokenIds ids = tokenizer.encode(text);
  for (const text::TokenId id : ids) require(id >= 0 && id < tokenizer.size(), "ids are in range");
  require(is_utf8(tokenizer.decode(ids)), "decoded text is UTF-8");
  const text::Encoding encoding = tokenizer.encode_with_offsets(text);
  require(encoding.ids == ids && encoding.offsets.size() == ids.size(), "offsets change no id");
  for (const auto [begin, end] : encoding.offsets)
    require(begin <= text.size() && end <= text.size(), "offsets are in the text");
  for (const text::TokenId id : ids) std::ignore = tokenizer.continues_word(id);
  for (const text::Word& word : text::find_words(tokenizer, text).words)
    require(word.span.begin < word.span.end && word.span.end <= text.size(),
            "words are in the text");
  require(!tokenizer.fingerprint().empty(), "it has a fingerprint");
}

void use_tokenizer(const fs::path& folder) {
  const auto tokenizer = text::load_tokenizer(folder);
  use_one_side(*tokenizer);
  if (&tokenizer->for_targets() != tokenizer.get()) use_one_side(tokenizer->for_targets());
  tokenizer->save(folder, Json::object());
}

void use_tokenizer_file(const char* name, std::string_view bytes) {
  use_tokenizer(Scratch().write(name, bytes).parent_path());
}

void tokenizer_json(std::string_view bytes) {
  use_tokenizer_file("tokenizer.json", bytes);
}

void sentencepiece(std::string_view bytes) {
  use_tokenizer_file("spiece.model", bytes);
}

// Each line "==> NAME" begins a file.
void tokenizer_folder(std::string_view bytes) {
  const Scratch scratch;
  for (const char* name : {"vocab.txt", "vocab.json", "merges.txt", "tokenizer_config.json",
                           "added_tokens.json", "special_tokens_map.json", "codes",
                           "tokenizer.json", "config.json", "source.spm", "target.spm"}) {
    const std::vector<std::string_view> parts = split(bytes, fmt::format("==> {}\n", name));
    if (parts.size() > 1) scratch.write(name, split(parts[1], "==> ").front());
  }
  if (fs::exists(scratch / "codes")) text::read_bpe_codes(scratch / "codes");
  use_tokenizer(scratch.path());
}

void use_chat_template(const text::ChatTemplate& format, const text::Conversation& conversation) {
  const text::EncodedChat encoded = format.encode(conversation, text::TrainOn::kAssistant);
  require(encoded.trained.size() == encoded.ids.size(), "each token is trained or not");
  require(is_utf8(encoded.prompt) && is_utf8(encoded.reply), "rendered text is UTF-8");
}

void chat_template(std::string_view bytes) {
  static const Json kMessages = Json::parse(R"([{"role": "system", "content": "caf\u00e9"},
      {"role": "user", "content": " a </s>"}, {"role": "assistant", "content": "<think>b</think>c"},
      {"role": "user", "content": "d"}, {"role": "assistant", "content": "e"}])");
  use_chat_template(chat_template_of(std::string(bytes)), {.messages = kMessages});
}

void conversations(std::string_view bytes) {
  static const text::ChatTemplate kFormat = chat_template_of(
      "{% for m in messages %}{{ m.role }}: {{ m.content }}{{ m.tool_calls }}</s>{% endfor %}"
      "{{ 'assistant: ' if add_generation_prompt }}");
  data::read_conversations({Scratch().write("in", bytes)}, {},
                           [](const data::ConversationRow& row) {
                             use_chat_template(kFormat, row.conversation);
                             return true;
                           });
}

}  // namespace

const std::map<std::string, FuzzTarget>& fuzz_targets() {
  static const std::map<std::string, FuzzTarget> kTargets{{"table", table},
                                                          {"json", json},
                                                          {"story", story},
                                                          {"conll", conll},
                                                          {"tagged_records", tagged_records},
                                                          {"questions", questions},
                                                          {"chat_template", chat_template},
                                                          {"conversations", conversations},
                                                          {"safetensors", safetensors},
                                                          {"pickle", pickle},
                                                          {"tokenizer_json", tokenizer_json},
                                                          {"sentencepiece", sentencepiece},
                                                          {"tokenizer_folder", tokenizer_folder}};
  return kTargets;
}

}  // namespace nlptrain::testing
