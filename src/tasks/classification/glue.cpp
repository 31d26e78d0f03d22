#include "nlptrain/tasks/classification/glue.h"

#include <algorithm>

#include "nlptrain/core/error.h"
#include "nlptrain/core/file.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::tasks::classification {
namespace {

using Names = std::vector<std::string>;

// `texts` are the columns of the original files. Exports have those, or one of the usual sets.
data::TextLayout layout_of(const Names& texts, const std::string& label) {
  data::TextLayout layout{.text_choices = {texts}, .label_choices = {label, "label"}};
  if (texts.size() == 1) {
    layout.text_choices.push_back({"text"});
  } else {
    for (const auto& [first, second] :
         {std::pair("sentence1", "sentence2"), {"premise", "hypothesis"}, {"text1", "text2"}})
      layout.text_choices.push_back({first, second});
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

std::string plain(std::string_view name) {
  return replace_all(replace_all(ascii_lowercase(trim(name)), "-", ""), "_", "");
}

// The entry of `folder` that is first among `names`, however it is spelt; empty if none is there.
fs::path find_entry(const fs::path& folder, const Names& names) {
  std::error_code ignored;
  std::vector<fs::path> entries(fs::directory_iterator(folder, ignored), {});
  std::ranges::sort(entries);
  for (const std::string& name : names) {
    for (const fs::path& entry : entries) {
      if (plain(entry.filename().string()) == plain(name)) return entry;
    }
  }
  return {};
}

void add_file(const std::string& split, const fs::path& folder, const Names& stems,
              std::vector<GlueFile>& files) {
  Names names;
  for (const std::string& stem : stems) {
    for (const char* extension : {".tsv", ".jsonl", ".json", ".csv"})
      names.push_back(stem + extension);
  }
  if (fs::path path = find_entry(folder, names); !path.empty())
    files.push_back({split, std::move(path)});
}

// The full diagnostic file has the rows of the plain one, and their labels.
void add_diagnostic(const std::string& split, const fs::path& folder,
                    std::vector<GlueFile>& files) {
  add_file(split, folder, {"diagnostic-full", "diagnostic", "AX", "test"}, files);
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
    if (plain(task.name) == plain(name)) return task;
    names.push_back(task.name);
  }
  throw InputError("expected one of: {}, got \"{}\"", join(names, ", "), utf8_prefix(name, 80));
}

std::vector<GlueFile> find_glue_files(const std::filesystem::path& folder, const GlueTask& task) {
  if (!fs::is_directory(folder)) throw InputError("{}: no such folder", folder.string());
  const Names diagnostic{"diagnostic", "AX"};
  const Names names = task.name == "AX" ? diagnostic : Names{task.name};
  fs::path own = find_entry(folder, names);
  if (own.empty()) {
    // Another task's folder would often be read without complaint, so the name must agree.
    const fs::path canonical = fs::canonical(folder);
    if (std::ranges::count(names, plain(canonical.filename().string()), plain) == 0)
      throw InputError("{} has no folder {}", folder.string(), names.front());
    own = folder;
  }

  std::vector<GlueFile> files;
  if (task.name == "AX") {
    add_diagnostic("test", own, files);
    return files;
  }
  add_file("train", own, {"train"}, files);
  add_file("valid", own, {"dev_matched", "validation_matched", "dev", "validation", "valid"},
           files);
  add_file("valid_mismatched", own, {"dev_mismatched", "validation_mismatched"}, files);
  add_file("test", own, {"test_matched", "test"}, files);
  add_file("test_mismatched", own, {"test_mismatched"}, files);
  if (task.name == "MNLI") add_diagnostic("ax", find_entry(folder, diagnostic), files);
  return files;
}

}  // namespace nlptrain::tasks::classification
