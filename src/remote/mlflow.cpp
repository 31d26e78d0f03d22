#include "nlptrain/remote/mlflow.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "http.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/core/system.h"
#include "nlptrain/remote/url.h"

namespace nlptrain::remote {
namespace {

constexpr const char* kKeyTag = "nlptrain.run";
// MLflow's limits on one request.
constexpr std::size_t kMostMetrics = 1000;
constexpr std::size_t kMostParameters = 100;
constexpr std::size_t kLongestParameter = 500;

std::int64_t milliseconds_now() {
  using namespace std::chrono;
  return duration_cast<milliseconds>(system_clock::now().time_since_epoch()).count();
}

void list_parameters(const std::string& key, const Json& value, std::vector<Json>& parameters) {
  if (value.is_object()) {
    for (const auto& [name, inner] : value.items())
      list_parameters(key.empty() ? name : fmt::format("{}.{}", key, name), inner, parameters);
  } else if (!value.is_null()) {
    const std::string text = value.is_string() ? value.get<std::string>() : to_line(value);
    parameters.push_back({{"key", key}, {"value", utf8_prefix(text, kLongestParameter)}});
  }
}

// Users' labels can be in a name, and MLflow refuses a whole batch for one odd character.
std::string fit_for_mlflow(std::string name) {
  std::ranges::replace_if(name, [](char c) { return !is_ascii_alphanumeric(c) && c != '-'; }, '_');
  return name;
}

}  // namespace

// Every call may throw.
class MlflowRun::Client {
 public:
  Client(const MlflowConfig& config, const Identity& identity)
      : config_(config), identity_(identity) {}

  void open() {
    if (run_.empty()) find_or_create_run();
    for (; !parameters_.empty(); parameters_.resize(parameters_.size() - next_parameters().size()))
      post("runs/log-batch", {{"run_id", run_}, {"params", next_parameters()}});
  }

  void log(const Json& metrics) const {
    post("runs/log-batch", {{"run_id", run_}, {"metrics", metrics}});
  }

  void set_status(const std::string& status) const {
    Json update = {{"run_id", run_}, {"status", status}};
    if (status != "RUNNING") update["end_time"] = milliseconds_now();
    post("runs/update", update);
  }

 private:
  [[nodiscard]] http::Response ask(const std::string& method, const Json& body) const {
    constexpr std::int64_t kLongestSeconds = 5;
    std::string server = config_.uri;
    while (server.ends_with('/')) server.pop_back();
    const std::optional<std::string> user = environment_variable("MLFLOW_TRACKING_USERNAME");
    const std::string password = environment_variable("MLFLOW_TRACKING_PASSWORD").value_or("");
    // No redirect is followed, so the credentials go nowhere else.
    return http::transfer(
        {.url = fmt::format("{}/api/2.0/mlflow/{}", server, method),
         .bearer_token = user ? "" : environment_variable("MLFLOW_TRACKING_TOKEN").value_or(""),
         .label = without_secrets(server),
         .headers = {"Content-Type: application/json"},
         .body = body.is_null() ? "" : to_line(body),
         .login = user ? *user + ":" + password : "",
         .longest_seconds = kLongestSeconds},
        nullptr);
  }

  static Json answer_in(const http::Response& response) {
    if (!response.is_success())
      throw Error("HTTP {}: {}", response.status, utf8_prefix(trim(response.body), 200));
    return parse_json(response.body, "its reply");
  }

  [[nodiscard]] Json call(const std::string& method, const Json& body) const {
    return answer_in(ask(method, body));
  }

  void post(const std::string& method, const Json& body) const { answer_in(ask(method, body)); }

  [[nodiscard]] Json experiment() const {
    const http::Response found =
        ask("experiments/get-by-name?experiment_name=" + percent_encode(config_.experiment), {});
    if (found.status != http::kNotFound)
      return answer_in(found).at("experiment").at("experiment_id");
    return call("experiments/create", {{"name", config_.experiment}}).at("experiment_id");
  }

  void find_or_create_run() {
    const Json id = experiment();
    if (identity_.is_resumed) {
      const Json found =
          call("runs/search", {{"experiment_ids", Json::array({id})},
                               {"filter", fmt::format("tags.`{}` = '{}'", kKeyTag, identity_.key)},
                               {"order_by", Json::array({"attributes.start_time DESC"})},
                               {"max_results", 1}});
      if (!found.value("runs", Json()).empty()) {
        // Parameters cannot change, so those of the first launch stay.
        run_ = found.at("runs").at(0).at("info").at("run_id");
        set_status("RUNNING");
        return;
      }
    }
    const Json tag = {{"key", kKeyTag}, {"value", identity_.key}};
    run_ = call("runs/create", {{"experiment_id", id},
                                {"run_name", identity_.name},
                                {"start_time", milliseconds_now()},
                                {"tags", Json::array({tag})}})
               .at("run")
               .at("info")
               .at("run_id");
    list_parameters("", identity_.parameters, parameters_);
  }

  [[nodiscard]] std::vector<Json> next_parameters() const {
    const auto count = static_cast<std::ptrdiff_t>(std::min(parameters_.size(), kMostParameters));
    return {parameters_.end() - count, parameters_.end()};
  }

  const MlflowConfig& config_;
  const Identity& identity_;
  std::string run_;
  std::vector<Json> parameters_;  // Yet to be sent.
};

MlflowRun::MlflowRun(MlflowConfig config, Identity identity)
    : config_(std::move(config)),
      identity_(std::move(identity)),
      sender_([this] { send_until_ended(); }) {}

MlflowRun::~MlflowRun() {
  if (sender_.joinable()) stop("FAILED");
}

void MlflowRun::queue(const std::string& name, std::int64_t step, const Json& value) {
  // Days of a usual run. Past that, the newest are dropped until the server is back.
  constexpr std::size_t kMostWaiting = 200'000;
  if (value.is_object()) {
    for (const auto& [key, inner] : value.items())
      queue(fmt::format("{}/{}", name, fit_for_mlflow(key)), step, inner);
  } else if (value.is_number() && std::isfinite(value.get<double>()) &&
             waiting_.size() < kMostWaiting) {
    constexpr std::size_t kLongestName = 250;
    waiting_.push_back({{"key", name.substr(0, kLongestName)},
                        {"value", value},
                        {"step", step},
                        {"timestamp", milliseconds_now()}});
  }
}

void MlflowRun::record(const std::string& event, std::int64_t step, const Json& fields) {
  const std::scoped_lock lock(mutex_);
  queue(event, step, fields);
  if (!failure_.empty() && !std::exchange(has_warned_, true))
    log::warn("mlflow.uri: {}; training goes on, and its metrics are sent if that passes",
              failure_);
}

void MlflowRun::send_waiting(Client& client) {
  client.open();
  std::unique_lock lock(mutex_);
  while (!waiting_.empty()) {
    const auto count = static_cast<std::ptrdiff_t>(std::min(waiting_.size(), kMostMetrics));
    const Json batch = std::vector(waiting_.begin(), waiting_.begin() + count);
    lock.unlock();
    client.log(batch);
    lock.lock();
    waiting_.erase(waiting_.begin(), waiting_.begin() + count);
  }
}

void MlflowRun::send_until_ended() {
  Client client(config_, identity_);
  for (std::string status;;) {
    std::string failure;
    try {
      send_waiting(client);
      if (!status.empty()) client.set_status(status);
    } catch (const std::exception& error) {
      failure = error.what();
    }
    std::unique_lock lock(mutex_);
    failure_ = failure;
    // An attempt that the end overtook was the last, if it failed.
    if (!status.empty() || (!status_.empty() && !failure.empty())) return;
    ended_.wait_for(lock, std::chrono::seconds(failure.empty() ? 2 : 15),
                    [&] { return !status_.empty(); });
    status = status_;
  }
}

void MlflowRun::stop(const char* status) {
  {
    const std::scoped_lock lock(mutex_);
    status_ = status;
  }
  ended_.notify_one();
  sender_.join();
}

void MlflowRun::end(const char* status) {
  stop(status);
  if (!failure_.empty())
    log::warn("mlflow.uri: {}; the server lacks some metrics, and metrics.jsonl has them all",
              failure_);
}

}  // namespace nlptrain::remote
