#pragma once

#include "../aligned_text.h"

namespace nlptrain::text {

/// NFD, unless it says otherwise.
struct NormalForm {
  bool compatibility = false;
  bool composed = false;
};

void write_normal_form(std::string_view text, NormalForm form, Rewriter& out);

}  // namespace nlptrain::text
