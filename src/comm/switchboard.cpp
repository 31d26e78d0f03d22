#include "nlptrain/comm/switchboard.h"

#include "mpi_communicator.h"
#include "nlptrain/core/error.h"

namespace nlptrain::comm {

Switchboard::Switchboard(const Communicator& ranks, Answer answer)
    : line_(MpiCommunicator::copy_of(ranks)), answer_(std::move(answer)) {
  if (line_->is_root() && line_->size() > 1)
    thread_ = std::jthread(std::bind_front(&Switchboard::serve, this));
}

Switchboard::~Switchboard() = default;

Json Switchboard::ask(const Json& question) {
  if (!line_->is_root()) line_->send(to_line(question), 0);
  const Json reply =
      Json::parse(line_->is_root() ? reply_to(to_line(question)) : line_->receive(0));
  if (reply.contains("error")) throw Error("{}", reply["error"].get<std::string>());
  return reply["answer"];
}

std::string Switchboard::reply_to(const std::string& question) {
  const std::scoped_lock lock(answering_);
  try {
    return to_line({{"answer", answer_(Json::parse(question))}});
  } catch (const std::exception& error) {
    return to_line({{"error", error.what()}});
  }
}

void Switchboard::serve(const std::stop_token& stop) {
  constexpr std::chrono::milliseconds kPause(10);
  while (!stop.stop_requested()) {
    if (const std::optional<int> caller = line_->waiting_sender()) {
      line_->send(reply_to(line_->receive(*caller)), *caller);
    } else {
      std::this_thread::sleep_for(kPause);
    }
  }
}

}  // namespace nlptrain::comm
