#include "nlptrain/data/questions.h"

#include <cmath>
#include <utility>

#include "data_file.h"
#include "nlptrain/core/numbers.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/core/unicode.h"
#include "nlptrain/io/limits.h"
#include "nlptrain/io/paths.h"

namespace nlptrain::data {
namespace {

constexpr std::size_t kQuestionRole = 0;
constexpr std::size_t kContextRole = 1;
constexpr std::size_t kAnswersRole = 2;

ColumnChooser question_chooser(const QuestionLayout& layout) {
  const Role::Need input = layout.is_key ? Role::Need::kIncidental : Role::Need::kInput;
  ColumnNames answers{"answers", "answer", "answer_text"};
  if (layout.is_key) answers.emplace_back("reference");
  const QuestionColumns& given = layout.columns;
  return ColumnChooser(
      {Role::of("data.question_column", given.question, {"question", "query"}, input),
       Role::of("data.context_column", given.context, {"context", "passage"}, input),
       Role::of("data.answers_column", given.answers, answers, layout.answers)},
      layout.kept);
}

Json cell_named(const Json& record, const std::string& name) {
  const std::string column = record.is_object() ? find_column(record, name) : "";
  return column.empty() ? Json() : record[column];
}

Answer answer_of(const Json& text, const Json& start) {
  constexpr double kFarthest = 1e12;
  if (text.is_structured() || text.is_null()) throw InputError("an answer must have a text");
  if (trim(text_of(start)).empty()) return {text_of(text)};
  const std::optional<double> number = parse_number(text_of(start));
  if (!number || *number != std::floor(*number) || std::abs(*number) > kFarthest)
    throw InputError("answer_start must be a whole number, got {}",
                     utf8_prefix(to_line(start), 60));
  return {text_of(text), static_cast<std::int64_t>(*number)};
}

// SQuAD has a list of objects, the hub an object of lists, and a table a text and its offset.
std::vector<Answer> answers_of(const Json& cell, const Json& start_cell) {
  std::vector<Answer> answers;
  if (cell.is_array()) {
    for (const Json& one : cell)
      answers.push_back(one.is_object()
                            ? answer_of(cell_named(one, "text"), cell_named(one, "answer_start"))
                            : answer_of(one, {}));
  } else if (const Json texts = cell_named(cell, "text"); texts.is_array()) {
    const Json starts = cell_named(cell, "answer_start");
    if (!starts.is_null() && (!starts.is_array() || starts.size() != texts.size()))
      throw InputError("the answers must have an answer_start for each text");
    for (std::size_t i = 0; i < texts.size(); ++i)
      answers.push_back(answer_of(texts[i], starts.is_null() ? starts : starts[i]));
  } else {
    answers = {cell.is_object() ? answer_of(texts, cell_named(cell, "answer_start"))
                                : answer_of(cell, start_cell)};
  }
  std::erase_if(answers, [](const Answer& answer) { return trim(answer.text).empty(); });
  return answers;
}

// A JSON file that is not one record a line or a list of them, as SQuAD's is if it is indented.
bool is_one_document(const fs::path& path, const records::Dialect& dialect) {
  const std::vector<std::string> lines = first_lines(path, dialect);
  return !lines.empty() && lines.front().starts_with('{') && !lines.front().ends_with('}') &&
         io::format_of(path) != ".jsonl";
}

class QuestionReader {
 public:
  QuestionReader(const QuestionLayout& layout, const QuestionConsumer& consumer)
      : layout_(layout), consumer_(consumer), chooser_(question_chooser(layout)) {}

  // False if the consumer has had enough.
  bool read(const fs::path& path, const fs::path& file, const Renamer& renamed) {
    name_ = renamed(file.string());
    is_first_ = true;
    const records::RecordOptions options{
        .dialect = layout_.dialect,
        .known_columns = chooser_.known_names(),
        .on_bad_row = [&](const InputError& error) {
          consumer_.bad_row(InputError("{}", renamed(error.what())));
        }};
    const auto named = records::record_format_of(path);
    format_ = named ? *named
                    : find_format(file, layout_.dialect, options.known_columns)
                          .value_or(records::RecordFormat::kTable);
    if ((!named || format_ == records::RecordFormat::kJson) &&
        is_one_document(file, layout_.dialect)) {
      format_ = records::RecordFormat::kJson;
      return take(read_document(file), name_);
    }
    records::read_records(
        file, format_,
        [&](const Json& record, const std::string& place) { return take(record, renamed(place)); },
        options);
    return wanted_;
  }

  [[nodiscard]] std::string account() const { return chooser_.account(); }

 private:
  [[nodiscard]] Json read_document(const fs::path& file) const {
    records::TextReader reader(file, layout_.dialect.encoding);
    std::string text;
    while (reader.append_block(text)) {
      if (text.size() > io::kLongestRecordBytes)
        throw InputError("{}: one JSON object may have up to {} MiB; save a question a line", name_,
                         io::kLongestRecordBytes >> 20U);
    }
    return parse_json(text, name_);
  }

  // The whole file, an article, a paragraph or a question.
  bool take(const Json& record, const std::string& place) {
    if (!record.is_object())
      throw InputError("{}: expected a JSON object, got {}", place, record.type_name());
    for (const char* level : {"data", "paragraphs", "qas"}) {
      const auto inner = record.find(level);
      if (inner == record.end() || !inner->is_array()) continue;
      for (const Json& part : *inner) {
        if (!(level == std::string_view("qas") ? take_within(record, part) : take(part, name_)))
          break;
      }
      return wanted_;
    }
    return take_question(record, place);
  }

  bool take_within(const Json& paragraph, Json question) {
    if (!question.is_object())
      throw InputError("{}: expected a JSON object, got {}", name_, question.type_name());
    if (paragraph.contains("context")) question["context"] = paragraph["context"];
    return take_question(question, name_);
  }

  bool take_question(const Json& record, const std::string& line) {
    Question question{.id = cell_named(record, "id")};
    question.place = question.id.is_null()
                         ? line
                         : fmt::format("{}: id {}", line, utf8_prefix(to_line(question.id), 100));
    chooser_.choose(record, question.place);
    // What the first record lacks is a mistake in the settings, and no bad row.
    if (std::exchange(is_first_, false))
      chooser_.require_roles(
          question.place, format_ == records::RecordFormat::kTable && layout_.dialect.has_header);
    try {
      chooser_.require_roles(question.place, /*has_header=*/false);
      question.kept = chooser_.kept_cells(record, question.place);
      blaming(question.place, [&] { fill(question, record); });
    } catch (const InputError& error) {
      consumer_.bad_row(error);
      return wanted_;
    }
    return wanted_ = consumer_.question(question);
  }

  void fill(Question& question, const Json& record) const {
    for (const auto& [role, text] :
         {std::pair(kQuestionRole, &question.question), {kContextRole, &question.context}}) {
      for (const std::string& column : chooser_.columns(role)) {
        if (record[column].is_structured())
          throw InputError("\"{}\" must be text, got {}", column, record[column].type_name());
        *text = text_of(record[column]);
      }
    }
    if (layout_.answers == Role::Need::kIncidental) return;
    // A row of totals would count as a question without an answer.
    if (!layout_.is_key && trim(question.question).empty()) throw InputError("it has no question");

    for (const std::string& column : chooser_.columns(kAnswersRole)) {
      const Json& cell = record[column];
      // "[1]" may well be an answer.
      const bool is_packed =
          format_ == records::RecordFormat::kTable && column_key(column) == "answers";
      if (!cell.is_null())
        question.answers =
            answers_of(is_packed ? unpacked_cell(cell) : cell, cell_named(record, "answer_start"));
    }
    if (cell_named(record, "is_impossible") == true) question.answers.emplace();
  }

  const QuestionLayout& layout_;
  const QuestionConsumer& consumer_;
  ColumnChooser chooser_;
  std::string name_;
  records::RecordFormat format_ = records::RecordFormat::kJson;
  bool is_first_ = true;
  bool wanted_ = true;
};

}  // namespace

text::Span Question::locate(const Answer& answer) const {
  const std::string_view shown = utf8_prefix(answer.text, 80);
  if (!answer.start) {
    const std::size_t begin = context.find(answer.text);
    if (begin == std::string::npos)
      throw InputError("{}: the answer {:?} is not in the context", place, shown);
    if (context.find(answer.text, begin + 1) != std::string::npos)
      throw InputError(
          "{}: the answer {:?} is in the context more than once, so it needs its answer_start",
          place, shown);
    return {begin, begin + answer.text.size()};
  }
  const std::size_t begin = *answer.start < 0
                                ? context.size()
                                : byte_of_character(character_positions(context), *answer.start);
  const std::string_view there =
      utf8_prefix(std::string_view(context).substr(begin), answer.text.size());
  if (there != answer.text)
    throw InputError(
        "{}: the answer is {:?}, but at answer_start {}, counted in code points, the context has "
        "{:?}",
        place, shown, *answer.start, utf8_prefix(there, 80));
  return {begin, begin + there.size()};
}

std::string read_questions(const SplitFiles& files, const QuestionLayout& layout,
                           const QuestionConsumer& consumer) {
  QuestionReader reader(layout, consumer);
  read_each_file(files.sources, std::bind_front(&QuestionReader::read, &reader));
  return reader.account();
}

}  // namespace nlptrain::data
