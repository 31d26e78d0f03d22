// The commands that need no model: tokenize and score.

#include "nlptrain/cli/commands.h"
#include "nlptrain/cli/settings.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/data/conversations.h"
#include "nlptrain/io/paths.h"
#include "nlptrain/metrics/bleu.h"
#include "nlptrain/metrics/rouge.h"
#include "nlptrain/records/record_reader.h"
#include "nlptrain/records/text_reader.h"
#include "nlptrain/tasks/chat_options.h"
#include "nlptrain/tasks/model_advice.h"
#include "nlptrain/tasks/score_options.h"
#include "nlptrain/text/sentences.h"
#include "nlptrain/text/tokenizer_files.h"

namespace nlptrain::cli {
namespace {

// With `heeds_marks`, a line that marks its sentences becomes a line for each.
std::vector<std::string> read_texts(const fs::path& path, const records::Dialect& dialect,
                                    const std::string& field, bool heeds_marks) {
  std::vector<std::string> texts;
  if (io::format_of(path) == ".jsonl") {
    records::read_json_records(path,
                               [&](const Json& record, const std::string& place) {
                                 if (!record.contains(field) || !record[field].is_string())
                                   throw InputError("{}: no text called \"{}\"", place, field);
                                 texts.push_back(record[field]);
                                 return true;
                               },
                               {.dialect = dialect});
    return texts;
  }
  records::TextReader reader(path, dialect.encoding);
  for (std::string line; reader.read_line(line);) {
    const auto sentences = heeds_marks ? text::marked_sentences(line) : std::nullopt;
    texts.push_back(sentences ? join(*sentences, "\n") : line);
  }
  return texts;
}

template <class Metric, class Tokenizer>
Json score_files(const std::string& predictions_file, const std::string& references_file,
                 const records::Dialect& dialect, Tokenizer tokenizer, bool heeds_marks) {
  std::vector<std::string> predictions =
      read_texts(predictions_file, dialect, "prediction", heeds_marks);
  std::vector<std::string> references =
      read_texts(references_file, dialect, "reference", heeds_marks);
  // A blank prediction counts, but blank lines after the last reference are only an editor's.
  while (
      !references.empty() && trim(references.back()).empty() &&
      (references.size() > predictions.size() || trim(predictions[references.size() - 1]).empty()))
    references.pop_back();
  while (predictions.size() > references.size() && trim(predictions.back()).empty())
    predictions.pop_back();
  if (predictions.size() != references.size()) {
    throw InputError("{} has {} lines but {} has {}; they must align", predictions_file,
                     predictions.size(), references_file, references.size());
  }
  if (references.empty()) throw InputError("{}: there is nothing to score", references_file);
  Metric metric(settle_tokenizer(tokenizer, references));
  for (std::size_t i = 0; i < references.size(); ++i) metric.add(predictions[i], references[i]);
  Json scores = metric.scores();
  scores["examples"] = references.size();
  return scores;
}

// How many characters come before each byte of UTF-8 text, and before its end.
std::vector<std::size_t> character_positions(std::string_view text) {
  std::vector<std::size_t> positions{0};
  positions.reserve(text.size() + 1);
  for (const unsigned char byte : text)
    positions.push_back(positions.back() + ((byte & 0xc0U) == 0x80U ? 0 : 1));
  return positions;
}

bool has_switch(const Invocation& invocation, const std::string& name) {
  bool is_on = false;
  if (const auto given = invocation.arguments.find(name); given != invocation.arguments.end())
    blaming("--" + name, [&] { config::truth(is_on).set(given->second); });
  return is_on;
}

tasks::ChatOptions chat_options_in(const Invocation& invocation) {
  if (has_switch(invocation, "chat") && has_switch(invocation, "offsets"))
    throw InputError("--offsets: it does not go with --chat");
  tasks::ChatOptions chat;
  for (const config::Option& option : chat.options()) {
    if (!invocation.overrides.contains(option.key)) continue;
    if (!has_switch(invocation, "chat")) throw InputError("--{}: it needs --chat", option.key);
    blaming("--" + option.key, [&] { option.binding.set(invocation.overrides[option.key]); });
  }
  return chat;
}

void print_lines(const fs::path& model, const records::Dialect& dialect, bool with_offsets) {
  constexpr std::size_t kOutputBlockBytes = 1U << 16U;
  const auto tokenizer = text::load_tokenizer(model);
  records::TextReader input("-", dialect.encoding);
  OutputFile output("-");
  std::string block;
  for (std::string line; input.read_line(line);) {
    const auto [ids, offsets] = with_offsets ? tokenizer->encode_with_offsets(line)
                                             : text::Encoding{.ids = tokenizer->encode(line)};
    const auto positions = with_offsets ? character_positions(line) : std::vector<std::size_t>();
    for (std::size_t i = 0; i < ids.size(); ++i) {
      if (i > 0) block += ' ';
      block += fmt::format_int(ids[i]).c_str();
      if (with_offsets)
        block += fmt::format(":{}:{}", positions[offsets[i].begin], positions[offsets[i].end]);
      if (block.size() >= kOutputBlockBytes) output.write(std::exchange(block, {}));
    }
    block += '\n';
  }
  output.write(block);
}

void print_conversations(const comm::Communicator& ranks, remote::Sources& sources,
                         const fs::path& model, const tasks::ChatOptions& chat,
                         const records::Dialect& dialect) {
  std::shared_ptr<const text::Tokenizer> tokenizer;
  comm::on_all(ranks, [&] { tokenizer = text::load_tokenizer(model); });
  const text::ChatTemplate format = chat.load_template(ranks, sources, tokenizer, model);
  const data::ConversationLayout layout{.prompt_column = chat.prompt_column,
                                        .response_column = chat.response_column,
                                        .dialect = dialect};
  comm::on_root(ranks, [&] {
    OutputFile output("-");
    data::read_conversations({"-"}, layout, [&](const data::ConversationRow& row) {
      const text::EncodedChat encoded =
          blaming(row.place, [&] { return format.encode(row.conversation, chat.train_on); });
      const std::vector<int> trained(encoded.trained.begin(), encoded.trained.end());
      output.write(to_line({{"ids", encoded.ids}, {"trained", trained}}) + "\n");
      return true;
    });
  });
}

}  // namespace

void tokenize_command(const Invocation& invocation) {
  if (invocation.arguments.at("model").empty()) throw InputError("--model must not be empty");
  const bool with_offsets = has_switch(invocation, "offsets");
  const tasks::ChatOptions chat = chat_options_in(invocation);
  const CommonSettings settings = settings_in(invocation.overrides);
  remote::Sources sources(settings.sources);
  const fs::path path = tasks::fetch_model(
      invocation.ranks, sources, invocation.arguments.at("model"), weights::ModelParts::kTokenizer);
  if (has_switch(invocation, "chat")) {
    print_conversations(invocation.ranks, sources, path, chat, settings.dialect);
    return;
  }
  comm::on_root(invocation.ranks, [&] { print_lines(path, settings.dialect, with_offsets); });
}

void score_command(const Invocation& invocation) {
  const auto& arguments = invocation.arguments;
  const bool is_rouge = arguments.at("metric") == "rouge";
  if (!is_rouge && arguments.at("metric") != "bleu")
    throw InputError("--metric: expected rouge or bleu, got \"{}\"", arguments.at("metric"));
  const records::Dialect dialect = settings_in(invocation.overrides).dialect;
  auto rouge = metrics::RougeTokenizer::kAuto;
  auto bleu = metrics::BleuTokenizer::kAuto;
  for (const config::Option& option :
       {tasks::rouge_tokenizer_option(rouge), tasks::bleu_tokenizer_option(bleu)})
    blaming("--" + option.key,
            [&] { option.binding.set(invocation.overrides.value(option.key, Json())); });
  const std::string& predictions = arguments.at("predictions");
  const std::string& references = arguments.at("references");
  comm::on_root(invocation.ranks, [&] {
    const Json scores = is_rouge
                            ? score_files<metrics::MeanRouge>(predictions, references, dialect,
                                                              rouge, /*heeds_marks=*/true)
                            : score_files<metrics::CorpusBleu>(predictions, references, dialect,
                                                               bleu, /*heeds_marks=*/false);
    write_file("-", to_line(scores) + "\n");
  });
}

}  // namespace nlptrain::cli
