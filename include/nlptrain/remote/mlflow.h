#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <string>
#include <thread>

#include "nlptrain/core/json.h"
#include "nlptrain/remote/mlflow_config.h"

namespace nlptrain::remote {

/// One run on an MLflow tracking server. A thread of its own sends everything, so a server that is
/// down or slow costs a warning, and some seconds at the end.
class MlflowRun {
 public:
  struct Identity {
    std::string name;
    std::string key;          ///< The same in every launch of the run.
    bool is_resumed = false;  ///< It goes on with the newest run that has the key, if there is one.
    Json parameters;          ///< Nested.
  };

  MlflowRun(MlflowConfig config, Identity identity);
  MlflowRun(const MlflowRun&) = delete;
  MlflowRun& operator=(const MlflowRun&) = delete;
  /// Without `end`, the run has failed.
  ~MlflowRun();

  /// Each number among the `fields`, at any depth, as `event/name`.
  void record(const std::string& event, std::int64_t step, const Json& fields);

  /// Sends what is left, and MLflow's `status`: FINISHED, KILLED or FAILED.
  void end(const char* status);

 private:
  class Client;

  void queue(const std::string& name, std::int64_t step, const Json& value);
  void send_until_ended();
  void send_waiting(Client& client);
  void stop(const char* status);

  MlflowConfig config_;
  Identity identity_;
  std::mutex mutex_;
  std::condition_variable ended_;
  std::deque<Json> waiting_;
  std::string status_;   // Set when the run ends.
  std::string failure_;  // Of the latest attempt.
  bool has_warned_ = false;
  std::thread sender_;
};

}  // namespace nlptrain::remote
