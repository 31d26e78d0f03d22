#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "nlptrain/comm/communicator.h"
#include "nlptrain/core/json.h"

namespace nlptrain::comm {

class MpiCommunicator;

/// Lets any rank put a question to the root, whatever the root's main thread is doing. A thread
/// there answers them one at a time.
class Switchboard {
 public:
  using Answer = std::function<Json(const Json& question)>;

  /// Only the root's `answer` is called. Collective.
  Switchboard(const Communicator& ranks, Answer answer);
  Switchboard(const Switchboard&) = delete;
  Switchboard& operator=(const Switchboard&) = delete;
  /// The root's must outlive all questions.
  ~Switchboard();

  /// If the answer throws, so does this.
  Json ask(const Json& question);

 private:
  std::string reply_to(const std::string& question);
  void serve(const std::stop_token& stop);

  std::unique_ptr<MpiCommunicator> line_;
  Answer answer_;
  std::mutex answering_;
  std::jthread thread_;  // Last, so that it stops first.
};

}  // namespace nlptrain::comm
