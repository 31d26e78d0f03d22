#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "nlptrain/core/json.h"
#include "nlptrain/text/tokenizer.h"

namespace nlptrain::text::jinja {

struct Node;

struct Rendering {
  std::string text;
  std::vector<Span> generated;  ///< The `generation` blocks that wrote straight into `text`.
};

/// A template in the part of Jinja that chat templates use, run as `transformers` runs it. What it
/// lacks is an InputError that names it, and so is a render that needs too much time, depth or
/// memory. Thread-safe, and cheap to copy.
class Template {
 public:
  explicit Template(std::string_view source);

  /// `variables` is an object. To `strftime_now` it is the midnight that begins `today`.
  [[nodiscard]] Rendering render(const Json& variables, std::chrono::sys_days today) const;

 private:
  std::shared_ptr<const Node> root_;
};

}  // namespace nlptrain::text::jinja
