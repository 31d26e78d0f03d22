#include "nlptrain/cli/commands.h"
#include "nlptrain/cli/settings.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/core/unicode.h"
#include "nlptrain/data/conversations.h"
#include "nlptrain/records/text_reader.h"
#include "nlptrain/tasks/chat_options.h"
#include "nlptrain/tasks/model_advice.h"
#include "nlptrain/text/tokenizer_files.h"

namespace nlptrain::cli {
namespace {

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

}  // namespace nlptrain::cli
