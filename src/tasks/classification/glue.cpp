#include "glue.h"

#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::tasks::classification {
namespace {

using Names = std::vector<std::string>;

// `texts` are the columns of the original files. Exports have those, or one of the usual sets.
data::TextLayout layout_of(const Names& texts, const std::string& label) {
  data::TextLayout layout{.texts = {.choices = {texts}, .is_settled = true},
                          .label = {.choices = {{label}, {"label"}},
                                    .is_settled = true,
                                    .need = data::Role::Need::kOptional}};
  if (texts.size() == 1) {
    layout.texts.choices.push_back({"text"});
  } else {
    for (const auto& [first, second] :
         {std::pair("sentence1", "sentence2"), {"premise", "hypothesis"}, {"text1", "text2"}})
      layout.texts.choices.push_back({first, second});
  }
  return layout;
}

std::vector<GlueTask> make_tasks() {
  const Names sentences{"sentence1", "sentence2"};
  const Names three_way{"entailment", "neutral", "contradiction"};
  const Names two_way{"entailment", "not_entailment"};
  data::TextLayout cola = layout_of({"sentence"}, "label");
  cola.implied_header = {"source", "label", "notation", "sentence"};
  return {
      {"CoLA", cola, {"unacceptable", "acceptable"}, false, {"matthews_correlation", "accuracy"}},
      {"SST-2", layout_of({"sentence"}, "label"), {"negative", "positive"}, false, {"accuracy"}},
      {"MRPC",
       layout_of({"#1 String", "#2 String"}, "Quality"),
       {"not_equivalent", "equivalent"},
       false,
       {"f1", "accuracy", "combined_score"}},
      {"STS-B",
       layout_of(sentences, "score"),
       {},
       false,
       {"combined_score", "pearson", "spearman"}},
      {"QQP",
       layout_of({"question1", "question2"}, "is_duplicate"),
       {"not_duplicate", "duplicate"},
       false,
       {"combined_score", "accuracy", "f1"}},
      {"MNLI",
       layout_of(sentences, "gold_label"),
       three_way,
       true,
       {"accuracy", "matthews_correlation"}},
      {"QNLI", layout_of({"question", "sentence"}, "label"), two_way, true, {"accuracy"}},
      {"RTE", layout_of(sentences, "label"), two_way, true, {"accuracy"}},
      {"WNLI",
       layout_of(sentences, "label"),
       {"not_entailment", "entailment"},
       false,
       {"accuracy"}},
      {"AX", layout_of(sentences, "label"), three_way, true, {"matthews_correlation", "accuracy"}},
  };
}

}  // namespace

Labels GlueTask::labels(const Json& example) const {
  const bool is_word = example.is_null() ? uses_words : !label_number(example);
  std::vector<Class> classes;
  for (std::size_t i = 0; i < class_words.size(); ++i) {
    const std::string position = std::to_string(i);
    const std::string& word = class_words[i];
    classes.push_back({.spelling = example.is_number() ? Json(i) : Json(is_word ? word : position),
                       .name = uses_words ? word : position,
                       .aliases = {word, position}});
  }
  return Labels(std::move(classes));
}

const GlueTask& find_glue_task(std::string_view name) {
  static const std::vector<GlueTask> kTasks = make_tasks();
  Names names;
  for (const GlueTask& task : kTasks) {
    if (plain_name(task.name) == plain_name(name)) return task;
    names.push_back(task.name);
  }
  throw InputError("expected one of: {}, got \"{}\"", join(names, ", "), utf8_prefix(name, 80));
}

std::string plain_name(std::string_view name) {
  return replace_all(replace_all(ascii_lowercase(trim(name)), "-", ""), "_", "");
}

}  // namespace nlptrain::tasks::classification
