#include "problem.h"

#include <algorithm>
#include <set>

#include "glue_files.h"
#include "label_lists.h"
#include "label_survey.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/remote/url.h"

namespace nlptrain::tasks::classification {
namespace {

std::vector<SplitFiles> find_splits(const Context& context, const DataConfig& config,
                                    const GlueTask* glue) {
  if (context.purpose == Purpose::kPredict)
    return {{"test", {context.locate_data("--input", config.test.source)}, "--input"}};
  Json patterns = Json::object();
  if (glue != nullptr && !config.glue_folder.empty()) {
    const fs::path folder =
        context.locate_data("data.dir", config.glue_folder, wanted_glue_files(*glue));
    patterns = comm::json_from_root(context.ranks, [&] {
      Json found = Json::object();
      blaming("data.dir", [&] {
        for (const GlueFile& file : find_glue_files(folder, *glue))
          found[file.split] = Json::array({file.path, "data.dir", ""});
      });
      return found;
    });
  }
  if (config.valid_fraction > 0) patterns.erase("valid");
  for (const auto& [name, split] :
       {std::pair("train", config.train), {"valid", config.valid}, {"test", config.test}}) {
    if (split.given())
      patterns[name] = Json::array({split.source, std::string("data.") + name, split.target});
  }
  // To evaluate on a carved split, the training data is read after all.
  if (context.purpose == Purpose::kEvaluate && config.valid_fraction == 0) patterns.erase("train");
  std::vector<SplitFiles> splits;
  for (const auto& [name, found] : patterns.items()) {
    const std::string key = found[1];
    splits.push_back(
        {name,
         {key == "data.dir" ? found[0].get<std::string>() : context.locate_data(key, found[0]),
          context.locate_data(key, found[2])},
         key});
  }
  return splits;
}

void check_glue_splits(const Context& context, const DataConfig& config, const Problem& problem) {
  const std::string& name = problem.glue->name;
  const std::string folder = remote::without_secrets(config.glue_folder);
  if (context.purpose != Purpose::kTrain) {
    if (problem.splits.empty())
      throw InputError("data.dir: {} has no dev or test file for {}", folder, name);
  } else if (name == "AX") {
    throw InputError("data.name: AX has no training data; train on MNLI, which predicts AX too");
  } else if (std::ranges::count(problem.splits, "train", &SplitFiles::name) == 0) {
    throw InputError("data.dir: {} has no train.tsv or train.jsonl for {}", folder, name);
  }
}

// As a flag, "a,b" names two columns, unless one has that whole name.
data::Role label_role(const DataConfig& config, data::Role::Need need) {
  if (config.label_columns.empty())
    return data::Role::of("data.label", "", {"label", "labels"}, need);
  data::Role role{"data.label", {config.label_columns}, /*is_settled=*/true, need};
  if (const auto parts = split(config.label_columns.front(), ",");
      config.label_columns.size() == 1 && parts.size() > 1)
    role.choices.emplace_back(parts.begin(), parts.end());
  return role;
}

data::TextLayout own_layout(const Context& context, const DataConfig& config) {
  using enum data::Role::Need;
  data::TextLayout layout{
      .texts = {"data.text", {config.text_columns}, !config.text_columns.empty()},
      .label = label_role(config, context.purpose == Purpose::kPredict ? kIncidental : kOptional),
      .dialect = context.dialect,
      .kept = context.kept_columns()};
  if (context.purpose != Purpose::kPredict && config.label_type != LabelType::kMulti)
    layout.decimal_mark = config.decimal_mark;
  if (layout.texts.is_settled) return layout;
  layout.texts.choices.clear();
  for (const char* names : {"sentence1 sentence2", "premise hypothesis", "text1 text2",
                            "question1 question2", "question sentence", "text", "sentence"}) {
    const auto choice = split(names, " ");
    layout.texts.choices.emplace_back(choice.begin(), choice.end());
  }
  return layout;
}

// All splits are read as the first is.
void name_headless_columns(const Context& context, const Problem& problem, DataConfig& config) {
  if (context.dialect.has_header || problem.splits.empty() ||
      !problem.splits.front().source.target.empty())
    return;
  const Json found = comm::json_from_root(context.ranks, [&] {
    const SplitFiles& first = problem.splits.front();
    data::TextLayout layout = own_layout(context, config);
    data::settle_headless_columns(first.list().sources.front(), first.needs_labels(), layout);
    return Json::array(
        {layout.texts.is_settled ? layout.texts.choices.front() : data::ColumnNames(),
         layout.label.is_settled ? layout.label.choices.front() : data::ColumnNames()});
  });
  config.text_columns = found[0].get<data::ColumnNames>();
  config.label_columns = found[1].get<data::ColumnNames>();
}

// Gives `look` the rows that can be read. Bad ones are left for tokenising to count, if allowed.
void look_through(const SplitFiles& files, const Problem& problem, const DataConfig& config,
                  const std::function<bool(const data::LabelledText&)>& look) {
  data::read_labelled_texts(files.list(), problem.layout,
                            {.row = look,
                             .bad_row =
                                 [&](const InputError& error) {
                                   if (!config.skip_bad_rows) throw InputError(error);
                                 },
                             .needs_labels = files.needs_labels()});
}

// A label from the data that shows how it spells the task's classes; null if it has none.
Json find_glue_spelling(const Problem& problem, const DataConfig& config) {
  const Labels labels = problem.glue->labels(nullptr);
  Json example;
  for (const SplitFiles& files : problem.splits) {
    if (!files.needs_labels() || !example.is_null()) continue;
    look_through(files, problem, config, [&](const data::LabelledText& row) {
      if (labels.target_of(row.label)) example = row.label;
      return example.is_null();
    });
  }
  return example;
}

void define_glue_problem(const Context& context, const DataConfig& config, Problem& problem) {
  check_glue_splits(context, config, problem);
  problem.layout = problem.glue->layout;
  problem.layout.dialect = context.dialect;
  problem.layout.kept = context.kept_columns();
  const Json example =
      comm::json_from_root(context.ranks, [&] { return find_glue_spelling(problem, config); });
  problem.labels = problem.glue->labels(example);
  problem.head_order = config.classes;
  if (!config.classes.empty() || !label_number(example)) return;
  for (const Class& one : problem.labels.classes()) problem.head_order.emplace_back(one.name);
}

// Whether the labels are lists, by the config, the trained model or the first row.
bool has_lists(const DataConfig& config, const Problem& problem,
               const std::vector<SplitFiles>& surveyed, const StoredHead* trained) {
  if (config.label_type == LabelType::kClass) return false;
  bool found = config.label_type == LabelType::kMulti ||
               (trained != nullptr && trained->labels().are_lists());
  if (found || surveyed.empty()) return found;
  look_through(surveyed.front(), problem, config, [&](const data::LabelledText& row) {
    found = row.label.is_array() ||
            (config.label_type == LabelType::kNumber && label_text(row.label).starts_with('['));
    return false;
  });
  return found;
}

// {"columns": the text columns, "classes": the classes, none for a number, "declared": those that
// a Parquet file names}, or for lists the columns and what `ListSurvey` concludes.
Json survey_own_data(const Context& context, const DataConfig& config, const Problem& problem,
                     const std::optional<StoredHead>& head) {
  // Evaluation takes its classes from the model, and training from the training data alone.
  const StoredHead* trained = context.purpose != Purpose::kTrain && head ? &*head : nullptr;
  const bool is_open = config.classes.empty() && config.label_type != LabelType::kNumber;
  data::ColumnNames columns = config.text_columns;
  std::vector<SplitFiles> surveyed = problem.splits;
  std::erase_if(surveyed, [&](const SplitFiles& files) {
    return context.purpose == Purpose::kPredict || (trained == nullptr && files.name != "train");
  });
  const auto show = [&](auto& survey, bool reads_all) {
    for (const SplitFiles& files : surveyed) {
      look_through(files, problem, config, [&](const data::LabelledText& row) {
        if (columns.empty()) columns = row.columns;
        survey.add(row);
        return reads_all;
      });
    }
  };
  if (has_lists(config, problem, surveyed, trained)) {
    ListSurvey lists(config, trained);
    show(lists, /*reads_all=*/true);
    return {{"columns", columns}, {"lists", lists.conclude()}};
  }
  LabelSurvey survey;
  show(survey, is_open);

  std::vector<Json> classes = config.classes;
  if (is_open && trained != nullptr) {
    if (!trained->labels().is_number()) classes = survey.classes_of(*trained);
  } else if (is_open) {
    const bool is_class = config.label_type == LabelType::kClass;
    if (!is_class) survey.refuse_lists(config.decimal_mark == data::DecimalMark::kComma);
    if (is_class || !survey.suggests_numbers()) classes = survey.classes_to_learn();
  }
  return {{"columns", columns}, {"classes", classes}, {"declared", survey.declared_classes()}};
}

void check_listed_classes(const DataConfig& config) {
  if (config.classes.empty()) return;
  if (config.label_type == LabelType::kNumber)
    throw InputError("data.classes: leave it out when data.label_type is number");
  if (config.classes.size() == 1 && config.label_type != LabelType::kMulti)
    throw InputError("data.classes: it must list two or more");
  std::set<std::string> names;
  for (const Json& label : config.classes) {
    if (!names.insert(label_text(label)).second)
      throw InputError("data.classes: {} is listed twice", to_line(label));
  }
}

void take_lists(const Json& found, DataConfig& config, Problem& problem) {
  const bool is_multi = found["is_multi"];
  config.label_type = is_multi ? LabelType::kMulti : LabelType::kNumber;
  problem.are_flags = found["are_flags"];
  if (is_multi) {
    config.classes = found["names"].get<std::vector<Json>>();
    problem.labels = Labels::spelt(config.classes, is_multi);
    problem.layout.decimal_mark.reset();
  } else {
    problem.labels = Labels::numbers(found["names"]);
  }
}

void define_own_problem(const Context& context, DataConfig& config,
                        const std::optional<StoredHead>& head, Problem& problem) {
  if (context.purpose != Purpose::kTrain && head && head->is_multi &&
      config.label_type == LabelType::kAuto)
    config.label_type = LabelType::kMulti;
  check_listed_classes(config);
  for (const std::string& label : config.label_columns) {
    if (std::ranges::count(config.text_columns, label_key(label),
                           [](const std::string& name) { return label_key(name); }) > 0)
      throw InputError("data.text: it includes the label column, \"{}\"", label);
  }
  name_headless_columns(context, problem, config);
  problem.layout = own_layout(context, config);
  problem.head_order = config.classes;
  const Json found = comm::json_from_root(
      context.ranks, [&] { return survey_own_data(context, config, problem, head); });
  config.text_columns = found["columns"].get<data::ColumnNames>();
  if (!config.text_columns.empty())
    problem.layout.texts = {"data.text", {config.text_columns}, true};
  if (found.contains("lists")) {
    take_lists(found["lists"], config, problem);
    return;
  }
  config.classes = found["classes"].get<std::vector<Json>>();
  config.label_type = config.classes.empty() ? LabelType::kNumber : LabelType::kClass;
  if (context.purpose == Purpose::kPredict && head && head->labels().is_number()) {
    problem.labels = head->labels();
    return;
  }
  std::vector<Class> classes = Labels::spelt(config.classes).classes();
  if (found["declared"] == found["classes"]) {
    problem.head_order = config.classes;
    // Another split may have just the numbers.
    for (std::size_t i = 0; i < classes.size() && !label_number(config.classes.front()); ++i)
      classes[i].aliases = {std::to_string(i)};
  }
  problem.labels = Labels(std::move(classes));
}

// With no data to look at, two classes stand for any number: the output layer costs next to
// nothing.
Labels assume_labels(const DataConfig& config, const GlueTask* glue) {
  if (glue != nullptr) return glue->labels(nullptr);
  check_listed_classes(config);
  if (config.label_type == LabelType::kNumber) return {};
  return Labels::spelt(config.classes.empty() ? std::vector<Json>{0, 1} : config.classes,
                       config.label_type == LabelType::kMulti);
}

}  // namespace

data::SplitFiles SplitFiles::list() const {
  return blaming(key, [&] {
    if (!is_new_text() && (source.source == "-" || fs::is_fifo(source.source)))
      throw InputError("{}: not a regular file; a split is read more than once", source.source);
    return data::list_split_files(source);
  });
}

Problem define_problem(const Context& context, DataConfig& config,
                       const std::optional<StoredHead>& head) {
  Problem problem;
  if (!config.glue_name.empty())
    problem.glue = blaming("data.name", [&] { return &find_glue_task(config.glue_name); });
  if (context.synthetic != nullptr) {
    problem.labels = assume_labels(config, problem.glue);
    return problem;
  }
  problem.splits = find_splits(context, config, problem.glue);
  if (problem.glue != nullptr) {
    define_glue_problem(context, config, problem);
  } else {
    define_own_problem(context, config, head, problem);
  }
  log::info("predicting {}", problem.labels.expectation());
  return problem;
}

}  // namespace nlptrain::tasks::classification
