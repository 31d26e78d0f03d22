#pragma once

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include "system/survival/live_job.h"

namespace nlptrain::testing {

/// A model hub on the loopback interface that takes connections and never answers.
class StalledHub {
 public:
  StalledHub() {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (::bind(socket_.get(), generic, size) != 0 || ::listen(socket_.get(), 8) != 0 ||
        ::getsockname(socket_.get(), generic, &size) != 0)
      throw Error("cannot listen: {}", system_error_text());
    port_ = ntohs(address.sin_port);
  }

  /// The changes to the tiny run that make it download its tokenizer.
  static Flags flags() { return {{"data.tokenizer", "nobody/nothing"}}; }

  [[nodiscard]] Launch launch() const {
    return {.ranks = 2,
            .variables = {"HF_HUB_OFFLINE=0", "TRANSFORMERS_OFFLINE=0", "no_proxy=*", "HF_TOKEN=",
                          "HF_HUB_DOWNLOAD_TIMEOUT=600", "HF_HOME=" + home_.path().string(),
                          "HF_HUB_CACHE=" + home_.path().string(),
                          fmt::format("HF_ENDPOINT=http://127.0.0.1:{}", port_)}};
  }

  [[nodiscard]] bool has_caller() const {
    pollfd waiting{.fd = socket_.get(), .events = POLLIN};
    return ::poll(&waiting, 1, 0) > 0;
  }

 private:
  Scratch home_;
  Descriptor socket_{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  int port_ = 0;
};

}  // namespace nlptrain::testing
