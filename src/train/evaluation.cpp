#include "nlptrain/train/evaluation.h"

#include <ATen/core/grad_mode.h>

#include <map>
#include <span>
#include <utility>

#include "nlptrain/comm/agreement.h"
#include "nlptrain/comm/stop.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/progress.h"
#include "nlptrain/data/slicing.h"
#include "nlptrain/ops/rounded_weights.h"
#include "nlptrain/parallel/layer_gatherer.h"

namespace nlptrain::train {
namespace {

// CBOR, because JSON text has no NaN.
std::string pack(const Json& value) {
  std::string bytes;
  Json::to_cbor(value, bytes);
  return bytes;
}

Assessment assess(const Split& split, const EvaluationRequest& request,
                  const data::Indices& batch) {
  if (!request.with_scores)
    return {.predictions = std::vector<Json>(batch.size()),
            .to_generate = data::first_indices(std::ssize(batch))};
  if (!request.with_predictions)
    return {.loss = split.loss(split.batch_of(batch), {}).item<double>()};
  return split.assess(batch);
}

// The batches' outputs are generated together.
std::vector<Assessment> assess_together(const Split& split, const EvaluationRequest& request,
                                        const std::vector<data::Indices>& batches,
                                        std::span<const std::int64_t> chosen,
                                        const std::function<void(double)>& on_progress) {
  std::vector<Assessment> assessments;
  data::Indices examples;
  for (const std::int64_t batch : chosen) {
    comm::throw_if_stop_requested();
    assessments.push_back(assess(split, request, batches[batch]));
    for (const std::int64_t place : assessments.back().to_generate)
      examples.push_back(batches[batch][place]);
  }
  if (examples.empty()) return assessments;
  const auto on_step = [&](std::int64_t ended) {
    on_progress(static_cast<double>(ended) / static_cast<double>(examples.size()));
  };
  std::vector<Json> outputs = split.predictor()->generate(examples, {request.batch_size, on_step});
  auto output = outputs.begin();
  for (Assessment& assessment : assessments) {
    for (const std::int64_t place : assessment.to_generate) {
      Json& prediction = assessment.predictions[place];
      if (prediction.is_null()) {
        prediction = std::move(*output++);
      } else {
        prediction.update(*output++);
      }
    }
  }
  return assessments;
}

Json evaluate_batches(const Split& split, const EvaluationRequest& request,
                      const std::vector<data::Indices>& batches, const data::Indices& own) {
  // Only the last of them ends with few rows.
  constexpr std::size_t kBatchesToRefillFrom = 8;
  const bool refills = request.with_predictions && split.predictor()->refills();
  const at::NoGradGuard no_gradients;
  Json results = Json::array();
  ProgressMeter meter("evaluating");
  const auto report = [&](double batches_done) {
    const double share = batches_done / static_cast<double>(own.size());
    request.on_progress ? request.on_progress(share) : meter.update(share);
  };
  while (results.size() < own.size()) {
    const auto rest = std::span(own).subspan(results.size());
    const auto chosen = rest.first(std::min(refills ? kBatchesToRefillFrom : 1, rest.size()));
    const auto within = [&](double share) {
      report(static_cast<double>(results.size()) + share * static_cast<double>(chosen.size()));
    };
    for (const Assessment& one : assess_together(split, request, batches, chosen, within))
      results.push_back(
          {{"batch", own[results.size()]}, {"loss", one.loss}, {"predictions", one.predictions}});
    within(0);
  }
  return results;
}

Evaluation combine(const Split& split, const EvaluationRequest& request,
                   const std::vector<data::Indices>& batches,
                   const std::vector<std::string>& messages) {
  std::vector<double> losses(batches.size());
  std::map<std::int64_t, Json> predictions;
  for (const std::string& message : messages) {
    for (const Json& result : Json::from_cbor(message)) {
      const std::size_t batch = result["batch"];
      losses[batch] = result["loss"];
      for (std::size_t i = 0; i < result["predictions"].size(); ++i)
        predictions[batches[batch][i]] = result["predictions"][i];
    }
  }

  Evaluation evaluation{.examples = request.examples,
                        .scores = {{"examples", request.examples.size()}}};
  const std::int64_t labels = split.labels_in(request.examples);
  if (request.with_scores && labels > 0) {
    const double loss = std::accumulate(losses.begin(), losses.end(), 0.0);
    evaluation.scores["loss"] = loss / static_cast<double>(labels);
    evaluation.scores.update(split.score_loss(request.examples, loss));
    for (std::size_t batch = 0; batch < batches.size(); ++batch)
      evaluation.batches.push_back({losses[batch], split.labels_in(batches[batch])});
  }
  if (request.with_predictions) {
    for (const std::int64_t example : request.examples)
      evaluation.predictions.push_back(std::move(predictions.at(example)));
    if (request.with_scores)
      evaluation.scores.update(split.predictor()->score(request.examples, evaluation.predictions));
  }
  return evaluation;
}

}  // namespace

Evaluation evaluate(const comm::Communicator& ranks, nn::Parameters& parameters, const Split& split,
                    EvaluationRequest request) {
  request.with_predictions = request.with_predictions && split.predictor() != nullptr;
  const data::Cost tokens = std::bind_front(&Split::tokens, &split);
  std::vector<data::Indices> batches;
  for (std::span rest(request.examples); !rest.empty();) {
    const auto part = rest.first(
        request.window > 0 ? std::min<std::size_t>(request.window, rest.size()) : rest.size());
    std::ranges::move(data::batch_by_cost({part.begin(), part.end()}, tokens, request.batch_size),
                      std::back_inserter(batches));
    rest = rest.subspan(part.size());
  }
  std::vector<std::int64_t> costs;
  costs.reserve(batches.size());
  for (const data::Indices& batch : batches) costs.push_back(data::total_cost(batch, tokens));
  const data::Indices own = data::deal_evenly(
      data::first_indices(std::ssize(batches)), [&](std::int64_t batch) { return costs[batch]; },
      ranks.size())[ranks.rank()];

  Json results;
  comm::stop_together(ranks, [&] {
    const ops::RoundedWeights rounded(parameters.whole_values());
    parallel::run_model(parameters, ranks,
                        [&] { results = evaluate_batches(split, request, batches, own); });
  });
  const std::vector<std::string> messages = ranks.gather(pack(std::exchange(results, {})));
  Evaluation evaluation{.examples = request.examples};
  const std::string scores = comm::from_root(ranks, [&] {
    evaluation = combine(split, request, batches, messages);
    return pack(evaluation.scores);
  });
  evaluation.scores = Json::from_cbor(scores);
  return evaluation;
}

void log_samples(const Split& split, const Evaluation& evaluation, std::int64_t count) {
  for (std::int64_t i = 0; i < std::min(count, std::ssize(evaluation.predictions)); ++i) {
    const std::int64_t example = evaluation.examples[i];
    log::info(
        "  sample {} prediction: {}", example,
        to_line(split.predictor()->present(example, evaluation.predictions[i]).at("prediction")));
    if (const Json reference = split.predictor()->reference(example); !reference.is_null())
      log::info("  sample {} reference:  {}", example, to_line(reference));
  }
}

}  // namespace nlptrain::train
