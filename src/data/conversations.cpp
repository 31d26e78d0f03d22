#include "nlptrain/data/conversations.h"

#include "data_file.h"
#include "messages.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::data {
namespace {

// A record of messages has no response or history apart.
enum ChatRole : std::uint8_t { kPromptRole, kSystemRole, kToolsRole, kResponseRole, kHistoryRole };

std::vector<Role> chat_roles(Role prompt) {
  return {
      std::move(prompt),
      {.choices = {{"system"}, {"system_prompt"}},
       .is_settled = true,
       .need = Role::Need::kOptional},
      {.choices = {{"tools"}, {"functions"}}, .is_settled = true, .need = Role::Need::kOptional}};
}

std::vector<Role> pair_roles(const ConversationLayout& layout) {
  using enum Role::Need;
  Role prompt =
      Role::of("data.prompt_column", layout.prompt_column,
               {"prompt", "instruction", "question", "query", "problem", "input"}, kInput);
  if (layout.prompt_column.empty()) {
    prompt.choices.insert(
        prompt.choices.begin(),
        {{"instruction", "input"}, {"instruction", "context"}, {"question", "context"}});
  }
  std::vector<Role> roles = chat_roles(prompt);
  roles.push_back(Role::of("data.response_column", layout.response_column,
                           {"response", "completion", "output", "answer", "solution", "target"},
                           layout.needs_response ? kAnswer : kIncidental));
  roles.push_back({.choices = {{"history"}}, .need = kOptional});
  return roles;
}

void append_history(const Json& cell, text::Conversation& conversation) {
  for (const Json& exchange : parsed_cell(cell, "the history")) {
    if (!exchange.is_array() || exchange.size() != 2)
      throw InputError("the history must be a list of [prompt, response] pairs");
    append_turn("user", exchange[0], conversation);
    append_turn("assistant", exchange[1], conversation);
  }
}

class ConversationReader {
 public:
  ConversationReader(const ConversationLayout& layout,
                     const std::function<bool(ConversationRow)>& consume)
      : layout_(layout),
        consume_(consume),
        lists_(list_names(layout)),
        whole_(chat_roles(list_role()), layout.kept),
        pairs_(pair_roles(layout), layout.kept) {}

  // False once the consumer has had enough.
  bool read(const fs::path& path) {
    with_regular_file(path, [&](const fs::path& file, const Renamer& renamed) {
      ColumnNames known = pairs_.known_names();
      known.insert(known.end(), lists_.begin(), lists_.end());
      const auto format = find_format(file, layout_.dialect, known);
      const auto take = [&](const Json& record, const std::string& place) {
        return wants_more_ =
                   take_record(record, renamed(place), format == records::RecordFormat::kTable);
      };
      if (!format) {
        read_prompt_lines(file, renamed);
      } else if (format == records::RecordFormat::kJson && has_bare_lists(file)) {
        read_bare_lists(file, take);
      } else {
        records::read_records(file, *format, take,
                              {.dialect = layout_.dialect, .known_columns = known});
      }
    });
    return wants_more_;
  }

  [[nodiscard]] std::string account() const {
    return whole_.account() +
           (whole_.account().empty() || pairs_.account().empty() ? "" : "; in other rows, ") +
           pairs_.account();
  }

 private:
  static ColumnNames list_names(const ConversationLayout& layout) {
    if (!layout.prompt_column.empty()) return {layout.prompt_column};
    return {"messages", "conversations", "conversation"};
  }

  [[nodiscard]] Role list_role() const {
    Role role = Role::of("data.prompt_column", "", lists_, Role::Need::kInput);
    // A `prompt` beside the messages only repeats the first.
    role.is_settled = true;
    return role;
  }

  // A column that the user named is a whole conversation if it has messages and no response.
  [[nodiscard]] bool is_whole(const Json& record) const {
    return std::ranges::any_of(lists_, [&](const std::string& name) {
      const std::string column = find_column(record, name);
      if (column.empty() || record[column].is_null()) return false;
      return layout_.prompt_column.empty() ||
             (record[column].is_array() && layout_.response_column.empty() &&
              find_column(record, "completion").empty());
    });
  }

  bool take_record(const Json& record, const std::string& place, bool is_table) {
    const bool has_list = is_whole(record);
    ColumnChooser& chooser = has_list ? whole_ : pairs_;
    chooser.choose(record, place);
    chooser.require_roles(place, is_table && layout_.dialect.has_header);
    return consume_({blaming(place, [&] { return conversation_in(record, chooser, has_list); }),
                     place, chooser.kept_cells(record, place)});
  }

  static text::Conversation conversation_in(const Json& record, const ColumnChooser& chooser,
                                            bool has_list) {
    const auto cell = [&](ChatRole role) {
      return chooser.columns(role).empty() ? Json() : record[chooser.columns(role).front()];
    };
    text::Conversation conversation{.tools = tools_in(cell(kToolsRole))};
    if (!trim(words_in(cell(kSystemRole))).empty())
      append_turn("system", cell(kSystemRole), conversation);
    const std::size_t from_column = conversation.messages.size();
    if (!has_list) append_history(cell(kHistoryRole), conversation);
    if (has_list || cell(kPromptRole).is_array()) {
      append_messages(cell(kPromptRole), conversation);
    } else {
      append_turn("user", joined_prompt(record, chooser.columns(kPromptRole)), conversation);
    }
    if (from_column > 0 && conversation.messages.size() > 1 &&
        conversation.messages[1]["role"] == "system") {
      if (conversation.messages[0]["content"] != conversation.messages[1]["content"])
        throw InputError("the system column and the first message give different system prompts");
      conversation = {.tools = conversation.tools};
      append_messages(cell(kPromptRole), conversation);
    }
    if (!has_list) append_response(cell(kResponseRole), cell(kPromptRole).is_array(), conversation);
    return conversation;
  }

  static std::string joined_prompt(const Json& record, const ColumnNames& columns) {
    std::vector<std::string> parts;
    for (const std::string& column : columns) {
      if (std::string words = words_in(record[column]); !trim(words).empty())
        parts.push_back(std::move(words));
    }
    return join(parts, "\n\n");
  }

  static void append_response(const Json& cell, bool follows_messages,
                              text::Conversation& conversation) {
    // The replies within a prompt are not the ones to learn.
    for (std::size_t turn = 0; follows_messages && turn < conversation.messages.size(); ++turn)
      conversation.untrained.insert(turn);
    if (cell.is_array()) {
      append_messages(cell, conversation);
    } else if (!cell.is_null()) {
      append_turn("assistant", cell, conversation);
    }
  }

  // Whether each line is a list of messages, with no record round it.
  [[nodiscard]] bool has_bare_lists(const fs::path& file) const {
    const std::vector<std::string> lines = first_lines(file, layout_.dialect);
    if (lines.empty() || !lines.front().starts_with('[')) return false;
    const Json first = Json::parse(lines.front(), nullptr, /*allow_exceptions=*/false);
    return first.is_array() && !first.empty() &&
           ((first[0].contains("role") && first[0].contains("content")) ||
            (first[0].contains("from") && first[0].contains("value")));
  }

  void read_bare_lists(const fs::path& file, const records::RecordConsumer& take) const {
    records::TextReader reader(file, layout_.dialect.encoding);
    for (std::string line; wants_more_ && reader.read_line(line);) {
      if (!trim(line).empty())
        take({{lists_.front(), parse_json(line, reader.name(), reader.line())}}, reader.place());
    }
  }

  void read_prompt_lines(const fs::path& file, const Renamer& renamed) {
    if (layout_.needs_response && !first_lines(file, layout_.dialect).empty()) {
      throw InputError("{}: expected JSON or a table, with messages or with prompts and responses",
                       file.string());
    }
    refuse_headless_table(file, layout_.dialect);
    refuse_to_keep_from_lines(file, layout_.kept);
    records::TextReader reader(file, layout_.dialect.encoding);
    for (std::string line; wants_more_ && reader.read_line(line);) {
      ConversationRow row{.place = renamed(reader.place())};
      append_turn("user", line, row.conversation);
      wants_more_ = consume_(std::move(row));
    }
  }

  const ConversationLayout& layout_;
  const std::function<bool(ConversationRow)>& consume_;
  ColumnNames lists_;
  ColumnChooser whole_;
  ColumnChooser pairs_;
  bool wants_more_ = true;
};

}  // namespace

std::string read_conversations(const std::vector<fs::path>& files, const ConversationLayout& layout,
                               const std::function<bool(ConversationRow)>& consume) {
  ConversationReader reader(layout, consume);
  for (const fs::path& file : files) {
    if (!reader.read(file)) break;
  }
  return reader.account();
}

}  // namespace nlptrain::data
